"""Settings that follow from the data: a data set's own for a model, and `conf/sizes.yaml`'s for its size."""

from dataclasses import asdict
from typing import Any

from voten.config.ignored import FOR_IMAGES, FOR_LAYERED, is_among
from voten.config.presets import read_conf
from voten.config.schema import Config, ModelConfig, parse
from voten.errors import unknown


def sized(config: Config, rows: int, outputs: int) -> Config:
    """For so many training rows and outputs."""
    values, lists = asdict(config), read_conf("sizes.yaml")
    for name in config.sizes:
        if name not in lists:
            raise unknown("list of sizes", name, lists)
        for tier in lists[name]:
            if rows >= tier["rows"] and outputs >= tier.get("outputs", 1):
                apply_tuning(values, tier)
    if _asks_for_layers(config):
        values["model"]["networks"] = ["layered"]
    return parse(Config, values)


def _asks_for_layers(config: Config) -> bool:
    """A setting that only a layered network has selects one, unless the user insists on another."""
    if not isinstance(config.model, ModelConfig) or "model.networks" in config.overrides:
        return False
    asked = any(is_among(key, FOR_LAYERED) and not is_among(key, FOR_IMAGES) for key in config.overrides)
    return asked and config.model.networks != ["glass"]


def apply_tuning(values: dict[str, Any], tuning: dict[str, Any]) -> None:
    """Change the sections of a config's `values`, except where the user has set a key or chosen a schedule."""
    overrides = values["overrides"]

    def merge(section: dict[str, Any], changes: dict[str, Any], path: str) -> None:
        for key, change in changes.items():
            if f"{path}.{key}" in overrides:
                continue
            if isinstance(change, dict) and section.get(key):
                merge(section[key], change, f"{path}.{key}")
            else:
                section[key] = change

    for name in ("model", "structure", "train"):
        if name in tuning and (
            name == "model" or "train" not in overrides
        ):  # a structure's dropout is part of a schedule
            merge(values[name], tuning[name], name)
