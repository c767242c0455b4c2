"""A run's manifest, and finding runs by it. This module is light: listing runs does not import torch."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, field
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic.dataclasses import dataclass

from voten.config import parse
from voten.errors import VotenError, unknown
from voten.files import write_text

FORMAT_VERSION = 1
OUTPUTS = Path("outputs")
MANIFEST = "manifest.json"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


@dataclass(frozen=True)
class Manifest:
    """Written first, as unfinished, and again last. The split follows from the config and the fingerprint."""

    command: Literal["train", "prune", "import"]
    task: str
    dataset: str
    model: str
    seed: int
    synthetic: bool
    fingerprint: str
    rows: dict[str, int]
    kind: Literal["voting"] = "voting"
    parent: str | None = None
    format_version: int = FORMAT_VERSION
    package_version: str = field(default_factory=lambda: version("voten"))
    started: str = field(default_factory=now)
    finished: str | None = None
    checksums: dict[str, str] = field(default_factory=dict)  # sha256 of the files that the model depends on


def write_json(path: Path, values: Any) -> None:
    write_text(path, to_json(values, indent=1) + "\n")


def to_json(values: Any, indent: int | None = None) -> str:
    """Strict JSON: a number that is not finite, such as an undefined score, becomes null."""
    strict = json.loads(json.dumps(values, default=str), parse_constant=lambda _: None)
    return json.dumps(strict, indent=indent)


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8-sig"))


def write_manifest(folder: Path, manifest: Manifest) -> None:
    write_json(folder / MANIFEST, asdict(manifest))


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        if folder.exists():
            raise VotenError(f"{folder} is not a run: it has no {MANIFEST}. `voten runs` lists the runs.")
        raise unknown("run", str(folder), map(str, run_folders()))
    with reading(folder / MANIFEST):
        values = read_json(folder / MANIFEST)
        if values["format_version"] <= FORMAT_VERSION:
            return parse(Manifest, values)
    raise VotenError(
        f"{folder} has format version {values['format_version']}, but this voten reads up to "
        f"version {FORMAT_VERSION}. Upgrade voten."
    )


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Report whatever goes wrong in the block as damage to this file of a run."""
    try:
        yield
    except Exception as error:
        raise VotenError(
            f"The run {path.parent} is damaged: cannot read {path.name} ({error}). Copy the run again, or retrain."
        ) from error


def run_folders(root: Path = OUTPUTS) -> list[Path]:
    return sorted(path.parent for path in root.rglob(MANIFEST))


def newest_run(root: Path = OUTPUTS) -> Path:
    finished = {}
    for folder in run_folders(root):
        try:
            finished[folder] = read_manifest(folder).finished or ""
        except VotenError:
            continue  # `voten runs` shows what is wrong with it
    if not any(finished.values()):
        raise VotenError(f"There is no finished run under {root}/. Run `voten train` first, or name a run's folder.")
    return max(finished, key=lambda folder: finished[folder])


def summaries(root: Path = OUTPUTS) -> list[dict[str, Any]]:
    """One plain record per run, oldest first."""
    records = []
    for folder in run_folders(root):
        record: dict[str, Any] = {"run": str(folder)}
        try:
            manifest = read_manifest(folder)
            record |= {
                key: getattr(manifest, key) for key in ("dataset", "model", "seed", "synthetic", "parent", "started")
            }
            record["status"] = "finished" if manifest.finished else "unfinished"
            if manifest.finished:
                with reading(folder / "metrics.json"):
                    metrics = read_json(folder / "metrics.json")
                    record |= {key: metrics[key] for key in ("channels", "valid", "test", "seconds")}
        except VotenError as error:
            record |= {"status": "unreadable", "error": str(error)}
        records.append(record)
    return sorted(records, key=lambda record: record.get("started", ""))
