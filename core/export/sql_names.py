"""The names of a query's columns, which a database may not tell apart as voten does."""

from collections.abc import Iterable, Mapping, Sequence

from voten.errors import VotenError, unknown
from voten.export.inputs import inputs, output_names
from voten.runs.portable import Portable

LONGEST = 63  # bytes. PostgreSQL cuts a name there
SYSTEM_COLUMNS = {"cmax", "cmin", "ctid", "oid", "rowid", "tableoid", "xmax", "xmin"}  # would stand in for absent ones


def names_in_sql(
    model: Portable, keep: Sequence[str], renamed: Mapping[str, str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Of the columns that are read, and of the predictions. A name that both have is renamed in the predictions."""
    outputs = {name: renamed.get(name, name) for name in output_names(model)}
    columns = {name: name if name in outputs else renamed.get(name, name) for name in inputs(model)}
    if strays := [name for name in renamed if name not in outputs and name not in columns]:
        raise unknown("column", strays[0], [*columns, *outputs])
    kept = [(name, name) for name in dict.fromkeys(keep)]
    _check_apart(columns.items())
    _check_apart([*kept, *outputs.items()])
    return columns, outputs


def _check_apart(names: Iterable[tuple[str, str]]) -> None:
    """Otherwise a query would read one column for another, without a word."""
    taken: dict[bytes, str] = {}
    for own, name in names:
        for key in {name.encode().lower(), b"\0" + name.encode()[:LONGEST].decode(errors="ignore").encode()}:
            if key in taken:
                raise VotenError(
                    f"The columns {taken[key]!r} and {name!r} would share a name in SQL, which ignores case and may "
                    f"keep only {LONGEST} bytes. Call the second something else there: --rename {own + '=NAME'!r}."
                )
            taken[key] = name
