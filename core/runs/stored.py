"""A run's manifest and config, and where runs are. This module is light, so that listing runs is quick."""

from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import yaml

from voten.config.schema import Config, parse
from voten.errors import VotenError, unknown
from voten.files import to_json
from voten.integrity import FORMAT_VERSION, MANIFEST, reading
from voten.runs.files import Files, RunFiles
from voten.runs.kinds import KINDS
from voten.runs.manifest import Manifest
from voten.runs.migrations.config import migrated_config

OUTPUTS = Path("outputs")
CONFIG = "config.yaml"


@dataclass(frozen=True)
class StoredRun(RunFiles):
    def not_a_run(self) -> VotenError:
        if self.folder.exists():
            return VotenError(f"{super().not_a_run()} `voten runs` lists the runs.")
        return unknown("run", str(self.folder), map(str, run_folders()))

    @cached_property
    def manifest(self) -> Manifest:
        record = self.record
        with reading(self.folder / MANIFEST):
            if record["kind"] not in KINDS:
                raise unknown("kind", str(record["kind"]), KINDS)
            return parse(Manifest, record)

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
