"""Bringing what an older format saved up to date."""

from dataclasses import is_dataclass
from typing import Any

from voten.config.schema import Config, parse

# Format 1 left to a preset's name what is a field since format 2.
FORMAT_1_FIELDS: dict[str, dict[str, dict[str, Any]]] = {
    "dataset": {
        "MR": {"format": "baidu"},
        "RP": {"format": "alimama"},
        "HG": {"format": "higgs"},
        "AS": {"format": "allstate"},
    },
    "model": {
        "tree": {"kind": "trees"},
        "forest": {"kind": "trees"},
        "lightgbm": {"kind": "lightgbm"},
        "mlp": {"kind": "mlp"},
        "voten_auto": {"sizes": ["layered"]},
        "voten_tuned": {"sizes": ["layered", "accurate"]},
    },
    "structure": {
        "unrestricted": {"kind": "cnn", "off_block": "free"},
        "block": {"kind": "cnn", "off_block": "zero"},
        "l1": {"kind": "cnn", "off_block": "absolute"},
        "l1_plus": {"kind": "cnn", "off_block": "positive"},
    },
}
FORMAT_1_OTHERS = {"dataset": {}, "model": {"kind": "voting"}, "structure": {"kind": "rnn"}}


def migrated_config(values: dict[str, Any], format_version: int) -> Config:
    if format_version == 1:
        for section, by_name in FORMAT_1_FIELDS.items():
            if own := values.get(section):
                values = values | {section: FORMAT_1_OTHERS[section] | by_name.get(own["name"], {}) | own}
        if table := values["dataset"].get("table"):
            values = values | {"dataset": values["dataset"] | {"table": table | {"as_format_1": True}}}
    if format_version < 3 and (table := values["dataset"].get("table")):  # every level and value was kept
        values = values | {"dataset": values["dataset"] | {"table": table | {"rarest": 1}}}
    return parse(Config, values)


def stored_fields(value: Any) -> Any:
    """As `asdict`, for unpickled objects, which lack the fields that their classes have gained since."""
    if is_dataclass(value):
        return stored_fields(vars(value))
    if isinstance(value, dict):
        return {key: stored_fields(item) for key, item in value.items()}
    return [stored_fields(item) for item in value] if isinstance(value, list) else value
