"""From `key=value` words to a typed config, through Hydra."""

import itertools
import math
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

from hydra import compose, initialize_config_dir
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from voten.config.schema import Config, apply_tuning, parse
from voten.errors import VotenError, unknown

CONF = Path(str(files("voten.conf")))
MOST_JOBS = 10_000
VOTENS = ("voten", "voten_minus", "voten_legible")
GROUPS = ("dataset", "model", "structure", "train")
# Taken as typed: Hydra's grammar refuses much that a path may hold.
PATH_KEYS = ("dataset.path", "dataset.table.test_path", "structure.start_from")


def compose_config(words: list[str], dataset: dict[str, Any] | None = None) -> Config:
    """`dataset` holds values for that section that come from options. They are taken as they are."""
    overrides = [_parse_word(word) for word in words]
    choices = [override for override in overrides if override.key_or_group in GROUPS]
    for choice in choices:
        if choice.value() not in options_of(choice.key_or_group):
            raise unknown(choice.key_or_group, str(choice.value()), options_of(choice.key_or_group))
    try:
        with initialize_config_dir(str(CONF), version_base="1.3"):
            chosen = compose("config", _lines(choices))
            _check_pairing(chosen, [choice.key_or_group for choice in choices])
            keys = [*GROUPS, *(key for key in _keys(OmegaConf.to_container(chosen)) if not key.startswith("tuned"))]
            for override in overrides:
                if override.key_or_group not in keys and not (override.is_add() or override.is_force_add()):
                    raise _unknown_key(override.key_or_group, keys)
            values: Any = OmegaConf.to_container(compose("config", _lines(overrides)), resolve=True)
            values["dataset"] = _merged(values["dataset"], dataset or {})
            values = {"model": None, "overrides": [x.key_or_group for x in overrides]} | values
            name, tuned = (values["model"] or values["structure"])["name"], values.pop("tuned", {})
            family = "any_structure" if not values["model"] else "any_voten" if name in VOTENS else None
            for key in (family, name):
                apply_tuning(values, tuned.get(key, {}), values["overrides"])
            return parse(Config, values)
    except (HydraException, OmegaConfBaseException) as error:
        raise VotenError(f"Cannot apply the settings: {str(error).splitlines()[0]}") from error


def options_of(group: str) -> list[str]:
    return sorted(path.stem for path in (CONF / group).glob("*.yaml"))


def expand_sweep(words: list[str]) -> list[list[str]]:
    """Every combination of the words' values, in Hydra's grammar: `a,b`, `range(1,5)` or `glob(*)`."""
    choices = []
    for word in words:
        override = _parse_word(word, sweep=True)
        key, value = override.get_key_element(), override._value
        if override.is_interval_sweep():
            raise VotenError(f"'{word}' has no end of values. List them, or use range().")
        if isinstance(value, Glob):
            choices.append([f"{key}={name}" for name in value.filter(options_of(key))])
        elif override.is_sweep_override():
            choices.append([f"{key}={text}" for text in override.sweep_string_iterator()])
        else:
            choices.append([word])
        if not choices[-1]:
            raise VotenError(f"'{word}' gives no value.")
    if math.prod(map(len, choices)) > MOST_JOBS:
        raise VotenError(f"That is {math.prod(map(len, choices)):,} jobs. The limit is {MOST_JOBS:,}.")
    return [list(job) for job in itertools.product(*choices)]


def _merged(values: Any, changes: Any) -> Any:
    if not (isinstance(values, dict) and isinstance(changes, dict)):
        return changes
    return values | {key: _merged(values.get(key), change) for key, change in changes.items()}


def _check_pairing(config: DictConfig, groups: list[str]) -> None:
    name, images = config.dataset.name, config.dataset.get("images")
    if images and "model" in groups:
        raise VotenError(f"model= is for tables, and {name} holds images. Choose a structure= instead.")
    if not images and "structure" in groups:
        raise VotenError(f"structure= is for images, and {name} is a table. Choose a model=, or try dataset=digits.")
    if images and images.mosaic != ("slices" in config.structure):
        reads, example = ("single images", "digits") if images.mosaic else ("mosaics", "digits_mosaic")
        raise VotenError(
            f"structure={config.structure.name} reads {reads}, which {name} does not hold. "
            f"Choose a data set such as dataset={example}, or leave structure= out."
        )
    if "train" in groups and not config.dataset.get("paper"):
        raise VotenError(f"No schedule is published for {name}. Leave out train=paper.")


def _parse_word(word: str, *, sweep: bool = False) -> Override:
    key, equals, value = word.partition("=")
    if not equals and not word.startswith("~"):
        raise VotenError(f"'{word}' is not a setting. Write settings as key=value, such as dataset=CT.")
    if key in PATH_KEYS and not value.startswith(("'", '"')) and value != "null":
        escaped = value.rstrip("\\").replace("'", "\\'").replace("${", "\\${")
        word = f"{key}='{escaped}'"
    try:
        override: Override = OverridesParser.create().parse_override(word)
    except HydraException as error:
        raise VotenError(f"Cannot read the setting '{word}'. Quote a value that has unusual characters.") from error
    if override.is_sweep_override() and not sweep:
        raise VotenError(
            f"'{word}' gives several values. Give one, or use `voten sweep`. A list is written as [64,64]."
        )
    return override


def _lines(overrides: list[Override]) -> list[str]:
    return [str(override.input_line) for override in overrides]


def _keys(values: Any, prefix: str = "") -> Iterator[str]:
    for key, value in values.items():
        yield f"{prefix}{key}"
        if isinstance(value, dict):
            yield from _keys(value, f"{prefix}{key}.")


def _unknown_key(key: str, keys: list[str]) -> VotenError:
    elsewhere = [known for known in keys if known.endswith("." + key.rpartition(".")[2])]
    if elsewhere:
        return VotenError(f"Unknown key '{key}'. Did you mean '{elsewhere[0]}'?")
    section = key.rpartition(".")[0]
    return unknown("key", key, [known for known in keys if known.rpartition(".")[0] == section] or keys)
