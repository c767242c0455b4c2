"""A run's files, one at a time. This module is light: listing runs does not import torch."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import yaml

from voten.config.schema import Config, parse
from voten.errors import VotenError, unknown
from voten.files import to_json
from voten.runs.kinds import KINDS
from voten.runs.manifest import FORMAT_VERSION, Manifest
from voten.runs.migration import migrated_config

OUTPUTS = Path("outputs")
MANIFEST, CONFIG = "manifest.json", "config.yaml"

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
            if expected and checksum(name, content) != expected:
                raise ValueError("it has changed since the run was saved")
            return decode(content)

    def json(self, name: str) -> Any:
        return self.read(name, json.loads)

    @cached_property
    def manifest(self) -> Manifest:
        if not (self.files or (self.folder / MANIFEST).is_file()):
            if self.folder.exists():
                raise VotenError(f"{self.folder} is not a run: it has no {MANIFEST}. `voten runs` lists the runs.")
            raise unknown("run", str(self.folder), map(str, run_folders()))
        values = self.json(MANIFEST)
        with reading(self.folder / MANIFEST):
            if values["format_version"] <= FORMAT_VERSION:
                if values.get("kind", "voting") not in KINDS:
                    raise unknown("kind", str(values["kind"]), KINDS)
                return parse(Manifest, values)
        raise VotenError(
            f"{self.folder} has format version {values['format_version']}, but this voten reads up to "
            f"version {FORMAT_VERSION}. Upgrade voten."
        )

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


def checksum(name: str, content: bytes) -> str:
    if name.endswith((".json", ".txt")):
        content = content.replace(b"\r\n", b"\n")  # git and Windows change line ends, which is no damage
    return hashlib.sha256(content).hexdigest()


@contextmanager
def reading(path: Path, remedy: str = "Copy the run again, or retrain.") -> Iterator[None]:
    """Report whatever goes wrong in the block as damage to this file of a run."""
    try:
        yield
    except Exception as error:
        raise VotenError(f"The run in {path.parent} is damaged: cannot read {path.name} ({error}). {remedy}") from error


def run_folders(root: Path = OUTPUTS) -> list[Path]:
    return sorted(path.parent for path in root.rglob(MANIFEST))
