"""A run's manifest, and finding runs by it. This module is light: listing runs does not import torch."""

import json
from collections.abc import Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager, suppress
from dataclasses import asdict, field
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic.dataclasses import dataclass

from voten.config.schema import CnnConfig, Config, DatasetConfig, model_kind, parse
from voten.errors import VotenError, unknown
from voten.files import write_text

FORMAT_VERSION = 1
OUTPUTS = Path("outputs")
MANIFEST = "manifest.json"

Kind = Literal["voting", "cnn", "rnn", "trees", "lightgbm"]
# What a run of each kind holds, how to make one, and the commands that are its own.
KINDS = {
    "voting": ("voting network", "voten train", "`voten paths`, `voten relevance` or `voten prune`"),
    "cnn": ("CNN", "voten train dataset=digits structure=l1", "`voten ecd` or `voten explain`"),
    "rnn": ("recurrent network", "voten train dataset=digits_mosaic", "`voten ecs` or `voten explain`"),
    "trees": ("tree or forest", "voten train model=forest", "`voten evaluate` or `voten predict`"),
    "lightgbm": ("LightGBM model", "voten train model=lightgbm", "`voten relevance`"),
}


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
    kind: Kind = "voting"
    parent: str | None = None
    format_version: int = FORMAT_VERSION
    package_version: str = field(default_factory=lambda: version("voten"))
    started: str = field(default_factory=now)
    finished: str | None = None
    checksums: dict[str, str] = field(default_factory=dict)  # sha256 of the files that the model depends on


def new_manifest(config: Config, task: str, fingerprint: str, splits: Mapping[str, Sized]) -> Manifest:
    return Manifest(
        command="train" if config.model or config.structure else "import",
        task=task,
        dataset=config.dataset.name,
        model=config.model_name,
        seed=config.seed,
        synthetic=config.dataset.synthetic,
        fingerprint=fingerprint,
        rows={split: len(rows) for split, rows in splits.items()},
        kind=run_kind(config),
    )


def run_kind(config: Config) -> Kind:
    if config.structure:
        return "cnn" if isinstance(config.structure, CnnConfig) else "rnn"
    kind = model_kind(config.model)
    return "trees" if kind == "trees" else "lightgbm" if kind == "lightgbm" else "voting"


def run_name(dataset: DatasetConfig, model: str) -> str:
    return f"{dataset.name}{'-synthetic' * dataset.synthetic}-{model}"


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


def read_config(folder: Path) -> Config:
    with reading(folder / "config.yaml"):
        return parse(Config, yaml.safe_load((folder / "config.yaml").read_bytes()))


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


def check_kind(folder: Path, kinds: Sequence[str]) -> Manifest:
    manifest = read_manifest(folder)
    if manifest.kind not in kinds:
        holds, _, commands = KINDS[manifest.kind]
        wanted = " or a ".join(KINDS[kind][0] for kind in kinds)
        raise VotenError(f"{folder} holds a {holds}, and this needs a {wanted}. For that run, use {commands}.")
    return manifest


def newest_run(kinds: Sequence[str], root: Path = OUTPUTS) -> Path:
    """The newest finished run of one of these kinds."""
    found = []
    for folder in run_folders(root):
        with suppress(VotenError):  # `voten runs` shows what is wrong with it
            if (manifest := read_manifest(folder)).finished:
                found.append((manifest.kind in kinds, manifest.finished, folder))
    remedy = f"Run `{KINDS[kinds[0]][1]}` first, or name a run's folder."
    if not found:
        raise VotenError(f"There is no finished run under {root}/. {remedy}")
    try:
        check_kind(max(found)[2], kinds)
    except VotenError as error:
        raise VotenError(f"No run under {root}/ suits this command. {error} {remedy}") from None
    return max(found)[2]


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
                    record |= {key: metrics.get(key) for key in ("channels", "parameters", "valid", "test", "seconds")}
        except VotenError as error:
            record |= {"status": "unreadable", "error": str(error)}
        records.append(record)
    return sorted(records, key=lambda record: record.get("started", ""))
