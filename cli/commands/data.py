"""`voten data`."""

from typing import Annotated

import typer

from voten.errors import VotenError, unknown

from ..column_options import ConfigDirOption
from ..options import JsonFlag
from ..terminal import Terminal, table


def data(
    words: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME|KEY=VALUE", help="Data sets to download, verify and prepare."),
    ] = None,
    config_dir: ConfigDirOption = None,
    as_json: JsonFlag = False,
) -> None:
    """List the data sets and whether each is present, or get the named ones ready."""
    from voten.config.composer import compose_config
    from voten.config.own import OwnConfigs
    from voten.config.presets import options_of

    settings = [word for word in words or [] if "=" in word]
    names = [word for word in words or [] if "=" not in word]
    own = OwnConfigs(folder=config_dir)
    presets = {name: compose_config([f"dataset={name}"], own=own).dataset for name in options_of("dataset", config_dir)}
    every = [name for name, preset in presets.items() if preset.source != "file" or preset.path]
    for name in set(names) - set(every):
        raise unknown("data set", name, every)
    if settings and not names:
        raise VotenError("Name the data set that the settings are for, as in: voten data MR dataset.synthetic=true")
    configs = [compose_config([f"dataset={name}", *settings], own=own).dataset for name in names or every]
    from voten.workflows.data import data_set

    with Terminal(as_json) as terminal:
        records = [data_set(config, prepare=bool(names), progress=terminal) for config in configs]
    keys = ["name", "kind", "status", "source", "folder"]
    lines = ([*(x.get(key, "") for key in keys), *(f"{n:,}" for n in (x["rows"] or {}).values())] for x in records)
    listing = table("Data sets", ["dataset=", *keys[1:], *(records[0]["rows"] or [])], lines, words=5)
    advice = "`voten data NAME` downloads, verifies and prepares one, or says where to get it."
    terminal.show({"datasets": records}, listing, None if names else advice)
