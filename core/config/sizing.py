"""Settings that follow from the data: a data set's own for a model, and `conf/sizes.yaml`'s for its size."""

from dataclasses import asdict
from typing import Any

from voten.config.ignored import FOR_IMAGES, FOR_LAYERED, is_among
from voten.config.presets import read_conf
from voten.config.schema import Config, MlpConfig, ModelConfig, TableConfig, TreesConfig, parse
from voten.errors import VotenError, unknown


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
    elif _is_constrained(config) and "model.networks" not in config.overrides and _networks(values)[:1] == ["glass"]:
        values["model"]["networks"] = ["glass"]
    config = parse(Config, values)
    _check_demands(config, _networks(values))
    return config


def _networks(values: dict[str, Any]) -> list[str]:
    return list((values["model"] or {}).get("networks", []))


def _is_constrained(config: Config) -> bool:
    table = config.dataset.table
    return bool(table and (table.increasing or table.decreasing))


def _check_demands(config: Config, networks: list[str]) -> None:
    """Refuse a model that cannot do what the options for the table ask."""
    table, model, name = config.dataset.table or TableConfig(), config.model, config.model_name
    if _is_constrained(config) and networks != ["glass"]:
        other = f"{name} with these settings is a {networks[-1]} network" if networks else f"{name} is none"
        raise VotenError(f"Only a glass network can keep constraints, and {other}. Use model=voten_glass.")
    if table.special and not (
        isinstance(model, ModelConfig) and (model.engine == "table" or "layered" not in networks)
    ):
        raise VotenError(f"Special values need a voting network on the table engine, and {name} is none.")
    if table.objective and isinstance(model, TreesConfig | MlpConfig):
        raise VotenError(f"{name} has no objective but the squared error. Use a voting network, or model=lightgbm.")


def _asks_for_layers(config: Config) -> bool:
    """A setting that only a layered network has selects one, unless the user insists on another."""
    if not isinstance(config.model, ModelConfig) or "model.networks" in config.overrides:
        return False
    asked = any(is_among(key, FOR_LAYERED) and not is_among(key, FOR_IMAGES) for key in config.overrides)
    return asked and config.model.networks != ["glass"]


def apply_tuning(values: dict[str, Any], tuning: dict[str, Any]) -> None:
    """Change the sections of a config's `values`, except where the user has set a key or chosen a schedule."""
    overrides = set(values["overrides"])
    if overrides & {"model.engine", "model.hidden"}:  # not every such network can be in a bag
        overrides.add("model.members")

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
