"""A run's files as readers and layers. `docs/runs.md` describes them."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import safetensors.numpy

from voten.columns.building import Record, exposure_reader, readers_for
from voten.columns.readers import Reader
from voten.errors import VotenError
from voten.integrity import MANIFEST, check_format, reading, unchanged
from voten.runs.migrations.encoding import migrated_encoding
from voten.scorer import background
from voten.scorer.answers import Classes, Quantity, check_threshold
from voten.scorer.network import FIRST, MEAN, MISSING, Array, Layer, Voter
from voten.scorer.shapley import background_of

Content = TypeVar("Content")

TABLE_BASES = ("feature_knots", "concept_knots")
ONLY_TABLES = "The scorer and the exports take voting networks of the table engine"


class Model(NamedTuple):
    """All that lies between a raw row and its prediction."""

    readers: list[Reader]  # one for each voter of the first layer
    layers: list[Layer]
    answers: Classes | Quantity
    encoding: Record


class Folder:
    """A finished run of a voting network."""

    def __init__(self, path: Path) -> None:
        if not (path / MANIFEST).is_file():
            raise VotenError(f"{path} is not a run: it has no {MANIFEST}.")
        with reading(path / MANIFEST):
            self.path, self.manifest = path.absolute(), json.loads((path / MANIFEST).read_bytes())
            version, self.checksums = int(self.manifest["format_version"]), dict(self.manifest["checksums"])
        check_format(path, version)
        if not self.manifest.get("finished"):
            raise VotenError(f"{path} is unfinished.")
        if (kind := self.manifest.get("kind", "voting")) != "voting":
            raise VotenError(f"{ONLY_TABLES}, and {path} is of the kind '{kind}'. `voten predict` takes any run.")

    def read(self, name: str, decode: Callable[[bytes], Content]) -> Content:
        with reading(self.path / name):
            return decode(unchanged(name, (self.path / name).read_bytes(), self.checksums.get(name)))

    def json(self, name: str) -> Any:
        return self.read(name, json.loads)

    def model(self, threshold: float | None) -> Model:
        layers = self._layers()
        encoding = migrated_encoding(self.json("encoding.json"), int(self.manifest["format_version"]))
        return Model(readers_for(encoding), layers, answers_for(encoding, threshold), encoding)

    def _layers(self) -> list[Layer]:
        described = self.json("network.json")["layers"]
        if any(layer["basis"] not in TABLE_BASES for layer in described):
            raise VotenError(
                f"{ONLY_TABLES}, and {self.path} holds an MLP, a NAM or a network of the direct engine. "
                "`voten predict` takes any run."
            )
        arrays = self.read("weights.safetensors", safetensors.numpy.load)
        return [_layer(arrays, depth, layer) for depth, layer in enumerate(described)]

    def background(self, first: Layer, second: Layer) -> background.Background:
        if background.FILE in self.checksums:
            return background.Background.from_arrays(self.read(background.FILE, safetensors.numpy.load))
        sample = {key: x.astype(float) for key, x in self.read("sample.safetensors", safetensors.numpy.load).items()}
        return background_of(first, second, sample["train/values"], sample.get("train/own_weights"))


def _layer(arrays: dict[str, Array], depth: int, described: Record) -> Layer:
    own = {
        key.partition("/")[2]: x for key, x in arrays.items() if key.startswith((f"layer{depth}/", f"basis{depth}/"))
    }
    sizes, live = own["sizes"], own["live"]
    table = np.zeros((sizes.sum(), len(described["targets"])))
    table[live.repeat(sizes, 0)] = own["votes"]
    voters = []
    for number, (name, votes) in enumerate(zip(described["voters"], np.split(table, sizes.cumsum()), strict=False)):
        special = [code for code in own["special"][number].tolist() if code == code] if "special" in own else []
        if "centre" in own:  # a concept is never missing
            knots, votes = np.arange(len(votes), dtype=float), np.pad(votes, [(FIRST, 0), (0, 0)])
        else:
            knots = own["knots"][number, : 0 if own["categorical"][number] else len(votes) - FIRST - len(special)]
            votes[MISSING] = votes[MISSING if own["has_missing"][number] else MEAN]
        voters.append(Voter(name, votes, np.flatnonzero(live[number]).tolist(), knots.tolist(), special))
    constant, *squashing = (own[name].astype(np.float64) for name in ("constant", "centre", "scale") if name in own)
    return Layer(voters, described["targets"], constant, *squashing)


def answers_for(encoding: Record, threshold: float | None) -> Classes | Quantity:
    """Without a `threshold`, the model's own holds."""
    threshold = encoding.get("threshold") if threshold is None else threshold
    check_threshold(threshold, encoding["classes"])
    if encoding["classes"]:
        return Classes(encoding["classes"], None if threshold is None else float(threshold))
    log_link = encoding.get("loss") in ("poisson", "gamma", "tweedie")
    return Quantity(encoding.get("target_offset", 0.0), log_link, exposure_reader(encoding))
