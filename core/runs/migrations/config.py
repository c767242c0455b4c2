"""An older run's `config.yaml`, in today's terms."""

from copy import deepcopy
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

# Settings under `model.distilling` in format 2, and constants since. They shaped only the training.
NOW_CONSTANT = ["folds", "group_evidence", "group_gain"]
NOW_CONSTANT_IN = {
    "bag": [
        *("concepts", "feature_knots", "exact_values", "concept_knots"),
        *("feature_dropout", "averaging", "check_every", "patience"),
    ],
    "boosters": ["styles"],
    "student": ["exact_values", "step_penalty", "concept_dropout", "feature_dropout", "averaging", "cooling"],
}
# Format 2 thinned a glass network. The readable model that has taken its place has other settings.
OF_THINNING = ["thinning", "thinning_penalty", "few_rows", "twins", "mending_steps", "polishing_steps", "mending_pace"]
NEW_IN_GLASS = {"knots": 64, "link": "identity"}


def migrated_config(values: dict[str, Any], format_version: int) -> Config:
    """As the run was trained."""
    if format_version < 3 and (table := values["dataset"].get("table")):  # every level and value was kept
        values = values | {"dataset": values["dataset"] | {"table": table | {"rarest": 1}}}
    return config_to_repeat(values)


def config_to_repeat(values: dict[str, Any]) -> Config:
    """From a config of any format. A setting that it lacks gets today's default."""
    values = deepcopy(values)
    if "kind" not in (values["model"] or values.get("structure") or {}):
        for section, by_name in FORMAT_1_FIELDS.items():
            if own := values.get(section):
                values[section] = FORMAT_1_OTHERS[section] | by_name.get(own["name"], {}) | own
    if (model := values["model"]) and not model.pop("by_size", True):
        model["sizes"] = []
    if model and (distilling := model.get("distilling")):
        _drop(distilling, NOW_CONSTANT)
        for section, keys in NOW_CONSTANT_IN.items():
            _drop(distilling.get(section), keys)
    if model and (glass := model.get("glass")) and "thinning" in glass:
        _drop(glass, OF_THINNING)
        glass.update(NEW_IN_GLASS)
    _drop(values["dataset"].get("table"), ["as_format_1"])
    return parse(Config, values)


def _drop(section: dict[str, Any] | None, keys: list[str]) -> None:
    for key in keys:
        (section or {}).pop(key, None)
