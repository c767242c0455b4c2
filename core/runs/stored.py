"""A run's files, one at a time. This module is light: listing runs does not import torch."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import yaml

from voten.config.schema import Config, parse
from voten.errors import VotenError, unknown
from voten.files import to_json
from voten.integrity import FORMAT_VERSION, MANIFEST, check_format, reading, unchanged
from voten.runs.kinds import KINDS
from voten.runs.manifest import Manifest
from voten.runs.migrations.config import migrated_config
from voten.runs.migrations.encoding import migrated_encoding

OUTPUTS = Path("outputs")
CONFIG = "config.yaml"

Files = dict[str, bytes]  # by name
Content = TypeVar("Content")


@dataclass(frozen=True)
class StoredRun:
    """Nothing that is read is executed, instantiated or interpolated."""

    folder: Path
    files: Files | None = None  # in place of the folder's, as in a pickle

    def read(self, name: str, decode: Callable[[bytes], Content]) -> Content:
        expected = None if name == MANIFEST else self.manifest.checksums.get(name)
        with reading(self.folder / name):
            content = self.files[name] if self.files else (self.folder / name).read_bytes()
            return decode(unchanged(name, content, expected))

    def json(self, name: str) -> Any:
        return self.read(name, json.loads)

    def encoding(self, kind: type[Content]) -> Content:
        version = self.manifest.format_version
        return self.read("encoding.json", lambda content: parse(kind, migrated_encoding(json.loads(content), version)))

    @cached_property
    def manifest(self) -> Manifest:
        if not (self.files or (self.folder / MANIFEST).is_file()):
            if self.folder.exists():
                raise VotenError(f"{self.folder} is not a run: it has no {MANIFEST}. `voten runs` lists the runs.")
            raise unknown("run", str(self.folder), map(str, run_folders()))
        values = self.json(MANIFEST)
        with reading(self.folder / MANIFEST):
            version = int(values["format_version"])
        check_format(self.folder, version)
        with reading(self.folder / MANIFEST):
            if values.get("kind", "voting") not in KINDS:
                raise unknown("kind", str(values["kind"]), KINDS)
            return parse(Manifest, values)

    @cached_property
    def config(self) -> Config:
        return self.read(CONFIG, lambda text: migrated_config(yaml.safe_load(text), self.manifest.format_version))


def json_file(values: Any) -> bytes:
    return (to_json(values, indent=1) + "\n").encode()


def heading_files(manifest: Manifest, config: Config) -> Files:
    """The two files that a run has from its start, in the order in which they are written."""
    return {
        CONFIG: yaml.safe_dump(asdict(config), sort_keys=False, allow_unicode=True).encode(),
        MANIFEST: json_file(asdict(replace(manifest, format_version=FORMAT_VERSION))),
    }


def run_folders(root: Path = OUTPUTS) -> list[Path]:
    return sorted(path.parent for path in root.rglob(MANIFEST))
