"""`voten data`."""

from typing import Annotated

import typer

from voten.errors import VotenError, unknown

from ..options import JsonFlag
from ..terminal import Terminal, table


def data(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME|KEY=VALUE", help="Data sets to download, verify and prepare."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the data sets and whether each is present, or get the named ones ready."""
    from voten.config.composer import compose_config
    from voten.config.presets import options_of, takes_own_files

    settings = [word for word in words or [] if "=" in word]
    names = [word for word in words or [] if "=" not in word]
    every = [name for name in options_of("dataset") if not takes_own_files(name)]
    for name in set(names) - set(every):
        raise unknown("data set", name, every)
    if settings and not names:
        raise VotenError("Name the data set that the settings are for, as in: voten data MR dataset.synthetic=true")
    configs = [compose_config([f"dataset={name}", *settings]).dataset for name in names or every]
    from voten.workflows.data import data_set

    with Terminal(as_json) as terminal:
        records = [data_set(config, prepare=bool(names), progress=terminal) for config in configs]
    keys = ["name", "kind", "status", "source", "folder"]
    lines = ([*(x.get(key, "") for key in keys), *(f"{n:,}" for n in (x["rows"] or {}).values())] for x in records)
    listing = table("Data sets", ["dataset=", *keys[1:], *(records[0]["rows"] or [])], lines, words=5)
    advice = "`voten data NAME` downloads, verifies and prepares one, or says where to get it."
    terminal.show({"datasets": records}, listing, None if names else advice)
