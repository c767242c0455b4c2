"""The scorer that users hold."""

import math
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from voten.columns.readers import Level, Number, Row
from voten.columns.spellings import restored
from voten.columns.whole import Columns, read_column
from voten.errors import VotenError, listed, unknown
from voten.scorer.columns import answer_columns
from voten.scorer.loading import Folder
from voten.scorer.network import Array
from voten.scorer.shapley import MOST_HEARD, Shapley, heard_by, is_direct

ROWS_AT_ONCE = 8192  # so that a pass over any number of rows stays in the cache


class Scorer:
    """A run's predictions, from raw values. Any number of threads or forked processes may share it."""

    def __init__(self, folder: Path | str, threshold: float | None = None) -> None:
        self._folder = Folder(Path(folder))
        self._readers, self._layers, self._answers, self._encoding = self._folder.model(threshold)
        self._names: list[str] = [feature["name"] for feature in self._encoding["features"]]

    def predict(self, row: Row, *, reasons: int = 0, label: Any = None) -> dict[str, Any]:
        """The columns that `voten predict` writes, for a dict of raw values. `label` is the class of the `reasons`."""
        row = row if isinstance(row, dict) else _as_dict(row)
        values = nodes = [reader(row) for reader in self._readers]
        for layer in self._layers:
            nodes = layer.one_row(nodes)
        answer = self._answers(nodes, row)
        if reasons:
            answer |= {name: x[0] for name, x in self._reasons(np.array([values], float), reasons, label).items()}
        return answer

    def predict_many(self, frame: Any, *, reasons: int = 0, label: Any = None) -> Any:
        """As `predict`. A frame of pandas gives one with its index, and any other a dict of arrays."""
        columns = Columns(frame)
        values = self._encoded(columns)
        answer = answer_columns(self._answers, self._logits(values), columns)
        return _like(frame, answer | (self._reasons(values, reasons, label) if reasons else {}))

    def relevance(self, row: Row, *, label: Any = None) -> dict[str, Any]:
        """A glass network's Shapley `values`, from `base` to the `score` of `label` or else of the predicted class."""
        row = _as_dict(row)
        found = self._explained(np.array([[reader(row) for reader in self._readers]], float), label)
        values = {name: float(column[0]) for name, column in found.pop("values").items()}
        return {"values": values} | {key: column.tolist()[0] for key, column in found.items()}

    def relevance_many(self, frame: Any, *, label: Any = None) -> dict[str, Any]:
        """As `relevance`. The `values` come as `predict_many`'s columns do, and the others as arrays."""
        found = self._explained(self._encoded(Columns(frame)), label)
        return found | {"values": _like(frame, found["values"])}

    def _encoded(self, columns: Columns) -> Array:
        values = np.empty((len(self._readers), columns.rows))
        for column, reader in zip(values, self._readers, strict=True):
            column[:] = read_column(reader, columns)
        return values.T

    def _logits(self, values: Array) -> Array:
        logits = np.empty((len(values), len(self._layers[-1].targets)))
        for rows in _batches(values):
            nodes = values[rows]
            for layer in self._layers:
                nodes = layer(nodes)
            logits[rows] = nodes
        return logits

    @cached_property
    def _shapley(self) -> Shapley:
        first, *later = self._layers
        concepts = [node for node, voter in enumerate(later[0].voters) if not is_direct(voter)] if later else []
        sparse = all(len(heard_by(first, node)) <= MOST_HEARD for node in concepts)
        if not (sparse and len(later) == 1 and self._folder.json("metrics.json").get("glass")):
            raise VotenError(
                f"The scorer explains glass networks, and {self._folder.path} holds none. "
                "Use `voten predict --reasons` or `voten relevance`, or train with model=voten_glass."
            )
        return Shapley(first, later[0], self._folder.background(first, later[0]))

    def _class_number(self, label: Any) -> int:
        classes, name = self._encoding["classes"], str(label)
        if not classes:
            raise VotenError(f"This model predicts the quantity '{self._encoding['target']}', so it takes no label.")
        name = name if name in classes else self._encoding.get("aliases", {}).get(name, name)
        if not (number := Level("label", levels=classes).read(name)) >= 0:
            raise unknown("class", name, classes)
        return int(number)

    def _shares(self, values: Array, subjects: Array) -> tuple[Array, Array]:
        """The relevance `[row, feature]` for these classes, and the weights of the logits in their scores."""
        shapley, outputs = self._shapley, len(self._layers[-1].targets)
        weights = 2.0 * subjects[:, None] - 1 if outputs == 1 else np.eye(outputs)[subjects] - 1 / outputs
        shares = np.empty(values.shape)
        for rows in _batches(values, ROWS_AT_ONCE // 8):
            shares[rows] = shapley(values[rows], weights[rows])
        return shares, weights

    def _explained(self, values: Array, label: Any) -> dict[str, Any]:
        classes, subjects = self._encoding["classes"], np.ones(len(values), int)
        if label is not None:
            subjects[:] = self._class_number(label)
        elif classes:
            predicted = answer_columns(self._answers, self._logits(values), Columns({}))["prediction"]
            subjects[:] = [classes.index(name) for name in predicted]
        shares, weights = self._shares(values, subjects)
        base = weights @ self._shapley.base + self._encoding.get("target_offset", 0.0)
        unused = {name: np.zeros(len(values)) for name in self._encoding.get("offered", ())}
        return {
            "values": unused | dict(zip(self._names, shares.T, strict=True)),
            "base": base,
            "score": base + shares.sum(1),
            "label": np.array(classes or [self._encoding["target"]] * 2, object)[subjects],
        }

    def _reasons(self, values: Array, count: int, label: Any) -> dict[str, Array]:
        """The features that push hardest towards one class, and None where no further one does."""
        if label is None and len(self._layers[-1].targets) > 1:
            raise VotenError(f"Reasons are for one class. Name it with label=: {listed(self._encoding['classes'])}.")
        shares, _ = self._shares(values, np.full(len(values), 1 if label is None else self._class_number(label)))
        reasons = np.full((max(count, 0), len(values)), None)
        for rank, features in enumerate(np.argsort(-shares, axis=1, kind="stable").T[: len(reasons)]):
            for row, feature in enumerate(features):
                if shares[row, feature] > 0:
                    reasons[rank, row] = f"{self._names[feature]} = {self._written(feature, values[row, feature])}"
        return {f"reason_{rank}": column for rank, column in enumerate(reasons, 1)}

    def _written(self, feature: int, value: float) -> str:
        reader, levels = self._readers[feature], self._encoding["features"][feature]["levels"]
        if math.isnan(value):
            return "missing"
        if not self._layers[0].voters[feature].knots:
            return str(levels[int(value)]) if value >= 0 else "unseen level"
        offset, special = (reader.offset, reader.special) if isinstance(reader, Number) else (0.0, {})
        for code, encoded in special.items():
            if encoded == value:
                return f"{code:.15g}"
        return restored(np.format_float_positional(np.float32(value), trim="-"), offset)


def load(folder: Path | str, *, threshold: float | None = None) -> Scorer:
    """The run of a table-engine voting network. A `threshold` takes the place of the model's own."""
    return Scorer(folder, threshold)


def _as_dict(row: Any) -> Row:
    if not hasattr(row, "keys") or hasattr(row, "columns"):
        raise VotenError(f"Give one row as a dict, not as a {type(row).__name__}. `predict_many` takes a frame.")
    return dict(row)


def _batches(values: Array, size: int = ROWS_AT_ONCE) -> Iterator[slice]:
    return (slice(start, start + size) for start in range(0, len(values), size))


def _like(frame: Any, columns: dict[str, Array]) -> Any:
    pandas = sys.modules.get("pandas")  # whoever has such a frame has imported it
    return pandas.DataFrame(columns, frame.index) if pandas and isinstance(frame, pandas.DataFrame) else columns
