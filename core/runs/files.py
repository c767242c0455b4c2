"""A run's files, checked as they are read. The scorer uses this module, so it needs no library."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from voten.errors import VotenError
from voten.integrity import MANIFEST, check_format, reading, unchanged
from voten.runs.migrations.encoding import migrated_encoding

ENCODING, NETWORK, WEIGHTS = "encoding.json", "network.json", "weights.safetensors"
SAMPLE, HISTOGRAMS, BANDS = "sample.safetensors", "histograms.safetensors", "bands.safetensors"

Files = dict[str, bytes]  # by name
Content = TypeVar("Content")


@dataclass(frozen=True)
class RunFiles:
    """Nothing that is read is executed, instantiated or interpolated."""

    folder: Path
    files: Files | None = None  # in place of the folder's, as in a pickle
    migrated: Files = field(default_factory=dict)  # in place of those that an older format saved

    def read(self, name: str, decode: Callable[[bytes], Content]) -> Content:
        if name in self.migrated:
            return decode(self.migrated[name])
        expected = None if name == MANIFEST else self.record["checksums"].get(name)
        with reading(self.folder / name):
            content = self.files[name] if self.files else (self.folder / name).read_bytes()
            return decode(unchanged(name, content, expected))

    def json(self, name: str) -> Any:
        return self.read(name, json.loads)

    @cached_property
    def record(self) -> dict[str, Any]:
        """The manifest, as it stands in its file."""
        if not (self.files or (self.folder / MANIFEST).is_file()):
            raise self.not_a_run()
        record = self.json(MANIFEST)
        with reading(self.folder / MANIFEST):
            version = int(record["format_version"])
        check_format(self.folder, version)
        return {"kind": "voting", "checksums": {}, "finished": None, **record}

    def not_a_run(self) -> VotenError:
        return VotenError(f"{self.folder} is not a run: it has no {MANIFEST}.")

    def read_encoding(self, build: Callable[[dict[str, Any]], Content]) -> Content:
        version = int(self.record["format_version"])
        return self.read(ENCODING, lambda content: build(migrated_encoding(json.loads(content), version)))
