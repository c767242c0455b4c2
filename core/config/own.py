"""A user's `--config` file: some settings, or all of a run's."""

import re
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from voten.config.presets import GROUPS, options_of
from voten.config.schema import Config
from voten.config.yaml_files import dotted, read_yaml
from voten.errors import VotenError
from voten.runs.migrations.config import config_to_repeat

OF_THE_MODEL = ("model", "structure", "train")


@dataclass(frozen=True)
class ConfigFile:
    settings: dict[str, Any] = field(default_factory=dict)  # by dotted key, as words would give them
    # Of a run's config:
    sections: dict[str, Any] = field(default_factory=dict)  # each takes the place of the presets' whole
    overrides: list[str] = field(default_factory=list)
    dataset: str | None = None  # the preset that it is most like, for a model that is chosen anew

    def name(self, group: str) -> str | None:
        return (self.sections.get(group) or {}).get("name") or self.settings.get(group)

    def yielding_to(self, choices: dict[str, str]) -> Self:
        """Without what belongs to a data set or a model in whose place the command line chooses another."""
        anew = {x for x, name in choices.items() if name != self.name(x) and (self.sections or self.name(x))}
        if anew & {"model", "structure"}:
            anew.update(OF_THE_MODEL)
        return replace(
            self,
            settings={key: x for key, x in self.settings.items() if key.partition(".")[0] not in anew},
            sections={key: x for key, x in self.sections.items() if key not in anew},
            overrides=[key for key in self.overrides if key.partition(".")[0] not in anew],
        )


@dataclass(frozen=True)
class OwnConfigs:
    path: Path | None = None  # --config
    folder: Path | None = None  # --config-dir

    def __post_init__(self) -> None:
        if self.folder and not any((self.folder / name).is_dir() for name in (*GROUPS, "experiment")):
            raise VotenError(f"--config-dir needs a folder with dataset/, model/ or experiment/, unlike {self.folder}.")

    @cached_property
    def file(self) -> ConfigFile:
        if self.path is None:
            return ConfigFile()
        values = read_yaml(self.path / "config.yaml" if self.path.is_dir() else self.path)
        dataset = values.get("dataset")
        if {"model", "train", "seed", "device"} <= set(values) and isinstance(dataset, dict) and "source" in dataset:
            return self._of_a_run(values)
        return ConfigFile(self._with_choices(dotted(values)))

    @property
    def dataset(self) -> str | None:
        """The preset that the file's data set stands on."""
        return self.file.dataset or self.file.settings.get("dataset")

    def _of_a_run(self, values: dict[str, Any]) -> ConfigFile:
        model = values["model"] or values.get("structure")
        if not (isinstance(model, dict) and "name" in model and "name" in values["dataset"]):
            raise VotenError(f"{self.path} names no data set and model to train. Was its model trained elsewhere?")
        config = config_to_repeat(values)
        sections = asdict(config)
        if config.sizes:  # they have been applied, and must not undo a change to the file
            sections["model"]["sizes"] = []
        return ConfigFile(sections=sections, overrides=sections.pop("overrides"), dataset=self._most_like(config))

    def _most_like(self, config: Config) -> str:
        dataset = config.dataset
        if dataset.source != "file" and dataset.name in options_of("dataset", self.folder):
            return dataset.name
        if dataset.images:
            return "folder_mosaic" if dataset.images.mosaic else "folder"
        return "table"

    def _with_choices(self, settings: dict[str, Any]) -> dict[str, Any]:
        """With the file of each group under the group's key, as a word would choose it."""
        defaults = settings.pop("defaults", None) or []
        if not isinstance(defaults, list) or not all(x == "_self_" or isinstance(x, dict) for x in defaults):
            raise VotenError(f"In {self.path}, each of the defaults must choose a file, as `- model: voten_glass`.")
        for entry in (x for x in defaults if x != "_self_"):
            settings = {str(key).removeprefix("override ").strip("/"): x for key, x in entry.items()} | settings
        if "dataset" not in settings and (path := settings.get("dataset.path")):
            images = Path(str(path)).is_dir() and "dataset.target" not in settings
            settings = {
                "dataset": "folder" if images else "table",
                "dataset.name": data_name(Path(str(path))),
            } | settings
        return settings


NO_CONFIGS = OwnConfigs()


def data_name(path: Path) -> str:
    return re.sub(r"[^\w+-]+", "_", path.absolute().name.split(".")[0]).strip("_+-")[:40] or "table"
