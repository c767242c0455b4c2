"""`voten data`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from voten.errors import VotenError, unknown

from ..column_options import OWN_DATASETS
from ..options import JsonFlag

if TYPE_CHECKING:
    pass


def data(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME|KEY=VALUE", help="Data sets to download, verify and prepare."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the data sets and whether each is present, or get the named ones ready."""
    from voten.config.composer import compose_config, options_of

    from ..terminal import Terminal, table

    settings, names = ([word for word in words or [] if ("=" in word) == wanted] for wanted in (True, False))
    every = [name for name in options_of("dataset") if name not in OWN_DATASETS]
    for name in set(names) - set(every):
        raise unknown("data set", name, every)
    if settings and not names:
        raise VotenError("Name the data set that the settings are for, as in: voten data MR dataset.synthetic=true")
    configs = [compose_config([f"dataset={name}", *settings]).dataset for name in names or every]
    from voten.data.loading import load_data
    from voten.data.published.catalogue import status
    from voten.data.published.download import data_folder, find_file

    records: list[dict[str, Any]] = []
    with Terminal(as_json) as terminal:
        for config in configs:
            splits = load_data(config, None, terminal, download=True).splits if names else {}
            source = "download" if all(file.url for file in config.files) else "by hand"
            record = {"name": config.name, "kind": "images" if config.images else "table", "status": status(config)}
            if config.files and not config.synthetic:
                found = find_file(config.files[0], config)
                record |= {"source": source, "folder": str(found.parent if found else data_folder(config))}
            records.append(record | {"rows": {split: len(rows) for split, rows in splits.items()} or None})
    lines = (
        [
            *(x.get(key, "") for key in ("name", "kind", "status", "source", "folder")),
            *(f"{n:,}" for n in (x["rows"] or {}).values()),
        ]
        for x in records
    )
    headers = ["dataset=", "kind", "status", "source", "folder", *["train", "valid", "test"] * bool(names)]
    advice = "`voten data NAME` downloads, verifies and prepares one, or says where to get it."
    terminal.show({"datasets": records}, table("Data sets", headers, lines, words=5), *[advice] * (not names))
