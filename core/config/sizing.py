"""`model=voten_auto` and `voten_tuned`: the settings that follow from the size of the data."""

from dataclasses import asdict
from importlib.resources import files
from typing import Any

import yaml

from voten.config.schema import Config, apply_tuning, parse
from voten.data.dataset import Dataset


def read_conf(name: str) -> Any:
    return yaml.safe_load(files("voten.conf").joinpath(name).read_bytes())


def sized(config: Config, data: Dataset) -> Config:
    """Apply `conf/sizes.yaml`, except to the keys that the user has set."""
    if not config.sized_by_data:
        return config
    values, rows, outputs = asdict(config), len(data.splits["train"]), len(data.encoding.outputs)
    for tier in read_conf("sizes.yaml"):
        if rows >= tier["rows"] and outputs >= tier.get("outputs", 1) and tier.get("only") in (None, config.model_name):
            apply_tuning(values, tier, config.overrides)
    return parse(Config, values)
