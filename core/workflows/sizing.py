"""`model=voten_auto`: the settings that follow from the size of the data."""

from dataclasses import asdict
from importlib.resources import files
from typing import Any

import yaml

from voten.config import Config, parse
from voten.data.dataset import Dataset

AUTO = "voten_auto"


def read_conf(name: str) -> Any:
    return yaml.safe_load(files("voten.conf").joinpath(name).read_bytes())


def sized(config: Config, data: Dataset) -> Config:
    """Apply `conf/sizes.yaml`, except to the keys that the user has set."""
    if not config.model or config.model.name != AUTO:
        return config
    values = asdict(config)
    for tier in read_conf("sizes.yaml"):
        if len(data.splits["train"]) >= tier["rows"] and len(data.encoding.outputs) >= tier.get("outputs", 1):
            for section in ["model"] if "train" in config.overrides else ["model", "train"]:
                own = tier.get(section, {}).items()
                values[section] |= {key: x for key, x in own if f"{section}.{key}" not in config.overrides}
    return parse(Config, values)
