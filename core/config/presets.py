"""The files in `conf/`, and those in a user's `--config-dir`, which is laid out alike and wins."""

import copy
import re
import shutil
import tempfile
import warnings
from contextlib import ExitStack
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, cast

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from voten.config.yaml_files import dotted, leaves, read_yaml
from voten.errors import VotenError, unknown
from voten.forking import ProcessLock

CONF = Path(str(files("voten.conf")))
GROUPS = ("dataset", "model", "structure", "train")
HYDRA = ProcessLock()  # it keeps its state in globals
RESOLVER = re.compile(r"\$\{(?![\w.]+\})")  # anything but a reference to a key


def preset_files(group: str, folder: Path | None = None) -> dict[str, Path]:
    return {path.stem: path for root in filter(None, [CONF, folder]) for path in _yaml_files(root / group, "*")}


def options_of(group: str, folder: Path | None = None) -> list[str]:
    return sorted(preset_files(group, folder))


def takes_own_files(dataset: str, folder: Path | None = None) -> bool:
    return bool(preset_values({"dataset": dataset}, folder)["dataset"].get("source") == "file")


def read_conf(name: str) -> Any:
    return yaml.safe_load((CONF / name).read_bytes())


def preset_values(choices: dict[str, str], folder: Path | None = None) -> dict[str, Any]:
    """`config.yaml` under the chosen file of each group, with their references to each other still unresolved."""
    for group, name in choices.items():
        if name not in options_of(group, folder):
            raise unknown(group, name, options_of(group, folder))
    words = tuple(f"{group}='{name}'" for group, name in sorted(choices.items()))
    try:
        values = copy.deepcopy(_composed(words, _own_texts(folder) if folder else ()))
    except (HydraException, OmegaConfBaseException, ValueError, RecursionError) as error:
        if isinstance(error, VotenError):
            raise
        raise VotenError(f"Cannot compose the files in {folder}: {str(error).splitlines()[0]}") from error
    check_references(values, folder)
    return values


def own_settings(choices: dict[str, str], folder: Path | None) -> dict[str, Any]:
    """What counts as set by the user: the name of each own file that extends another, and all of such a model."""
    settings: dict[str, Any] = {}
    for group, name in choices.items():
        path = preset_files(group, folder)[name]
        if group == "train" or name in options_of(group) or "defaults" not in (values := _own_values(group, path)):
            continue
        own = {f"{group}.name": name} | dotted({key: x for key, x in values.items() if key != "defaults"})
        settings |= {"dataset.name": own["dataset.name"]} if group == "dataset" else own
    return settings


def _yaml_files(folder: Path, pattern: str) -> list[Path]:
    return sorted(x for x in folder.glob(pattern) if x.suffix in (".yaml", ".yml") and not x.name.startswith("."))


def _own_values(group: str, path: Path) -> dict[str, Any]:
    """From the config's root, whether the file starts there or within its own section."""
    values = read_yaml(path)
    check_references(values, path)
    if set(values) & {*GROUPS, "tuned"}:
        return values
    defaults = {"defaults": values.pop("defaults")} if "defaults" in values else {}
    return defaults | {group: values}


def _own_texts(folder: Path) -> tuple[tuple[str, str], ...]:
    """Each own file as Hydra is to see it.

    A new one that extends another keeps that one's name, and so its tuning, and gives its own under `chosen`.
    """
    texts = []
    for group in GROUPS:
        paths = _yaml_files(folder / group, "**/*")
        own = {path.relative_to(folder / group).with_suffix("").as_posix() for path in paths}
        for path in paths:
            values = _own_values(group, path)
            if not isinstance(section := values.setdefault(group, {}), dict):
                raise VotenError(f"In {path}, `{group}` must hold settings. To extend a file, write defaults: [NAME].")
            if not isinstance(values.get("defaults", []), list):
                raise VotenError(f"In {path}, `defaults` must be a list, such as [voten].")
            if "defaults" in values:
                values["defaults"] = [_from_root(entry, group, own) for entry in values["defaults"]]
                if path.parent.name == group and path.stem not in options_of(group):
                    section.pop("name", None)
                    values["chosen"] = {group: path.stem}
            elif group != "train" and path.parent.name == group:
                section.setdefault("name", path.stem)
            text = f"# @package _global_\n{yaml.safe_dump(values, sort_keys=False)}"
            texts.append((path.relative_to(folder).with_suffix(".yaml").as_posix(), text))
    return tuple(texts)


def _from_root(entry: Any, group: str, own: set[str]) -> Any:
    """The packaged models start within their section, so a file that starts at the root must say where they go."""
    packaged = isinstance(entry, str) and entry not in {"_self_", *own} and "@" not in entry
    return f"{entry}@{group}" if packaged and group != "dataset" else entry


def check_references(values: dict[str, Any], source: Path | None) -> None:
    for value in leaves(values):
        if isinstance(value, str) and RESOLVER.search(value):
            raise VotenError(f"'{value}' in {source} calls a resolver. A config may only refer to a key, as ${{seed}}.")


@cache
def _composed(words: tuple[str, ...], own_texts: tuple[tuple[str, str], ...]) -> dict[str, Any]:
    with HYDRA, warnings.catch_warnings(), ExitStack() as stack:
        warnings.filterwarnings("ignore", module=r"hydra\.")  # Hydra 1.3 uses what omegaconf 2.4 deprecates
        root = CONF
        if own_texts:
            root = shutil.copytree(CONF, Path(stack.enter_context(tempfile.TemporaryDirectory()), "conf"))
        for name, text in own_texts:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text, "utf-8")
        callers = GlobalHydra.instance().hydra  # the program that uses voten may itself run under Hydra
        GlobalHydra.instance().clear()
        try:
            with initialize_config_dir(str(root), version_base="1.3"):
                return cast(dict[str, Any], OmegaConf.to_container(compose("config", list(words))))
        finally:
            GlobalHydra.instance().hydra = callers
