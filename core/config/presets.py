"""The files in `conf/`."""

import copy
import warnings
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, cast

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from omegaconf import OmegaConf

from voten.errors import unknown
from voten.forking import ProcessLock

CONF = Path(str(files("voten.conf")))
GROUPS = ("dataset", "model", "structure", "train")
HYDRA = ProcessLock()  # it keeps its state in globals


def options_of(group: str) -> list[str]:
    return sorted(path.stem for path in (CONF / group).glob("*.yaml"))


def takes_own_files(dataset: str) -> bool:
    return bool(preset_values({"dataset": dataset})["dataset"]["source"] == "file")


def read_conf(name: str) -> Any:
    return yaml.safe_load((CONF / name).read_bytes())


def preset_values(choices: dict[str, str]) -> dict[str, Any]:
    """`config.yaml` under the chosen file of each group, with their references to each other still unresolved."""
    for group, name in choices.items():
        if name not in options_of(group):
            raise unknown(group, name, options_of(group))
    return copy.deepcopy(_composed(*(f"{group}={name}" for group, name in sorted(choices.items()))))


@cache
def _composed(*words: str) -> dict[str, Any]:
    with HYDRA, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"hydra\.")  # Hydra 1.3 uses what omegaconf 2.4 deprecates
        callers = GlobalHydra.instance().hydra  # the program that uses voten may itself run under Hydra
        GlobalHydra.instance().clear()
        try:
            with initialize_config_dir(str(CONF), version_base="1.3"):
                return cast(dict[str, Any], OmegaConf.to_container(compose("config", list(words))))
        finally:
            GlobalHydra.instance().hydra = callers
