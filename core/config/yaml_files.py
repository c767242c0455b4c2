"""Reading a user's YAML file as plain data."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from voten.errors import VotenError

MOST_BYTES, MOST_VALUES = 1 << 20, 100_000
# Their keys are the user's own words, so each is one setting.
MAPPINGS = (
    *("dataset.classes", "dataset.one_hot", "dataset.structures", "dataset.paper"),
    *("dataset.table.special", "dataset.table.class_weights"),
)


def read_yaml(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise VotenError(f"There is no file {path}.")
    if path.stat().st_size > MOST_BYTES:
        raise VotenError(f"{path} is too large for a config. The limit is 1 MB.")
    try:
        values = yaml.safe_load(path.read_bytes())
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise VotenError(f"Cannot read {path} as YAML: {' '.join(str(error).split())}") from error
    if not isinstance(values, dict):
        raise VotenError(f"{path} must hold lines such as `seed: 1`.")
    if sum(1 for _ in zip(range(MOST_VALUES + 1), leaves(values), strict=False)) > MOST_VALUES:
        raise VotenError(f"{path} holds too many values. The limit is {MOST_VALUES:,}, with each alias spelled out.")
    return values


def leaves(values: Any) -> Iterator[Any]:
    """Every key and value, the lists and mappings too. Aliases can make them endless."""
    waiting = [values]
    while waiting:
        yield (value := waiting.pop())
        if isinstance(value, dict):
            waiting += [*value, *value.values()]
        elif isinstance(value, list):
            waiting += value


def dotted(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings, as the command line would name them."""
    settings: dict[str, Any] = {}
    for name, value in values.items():
        key = f"{prefix}{name}"
        settings |= dotted(value, f"{key}.") if isinstance(value, dict) and key not in MAPPINGS else {key: value}
    return settings
