"""A function of one node, sampled where that node's training values lie and labelled in the user's terms."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from voten.columns.readers import UNSEEN
from voten.data.encoding import Feature
from voten.data.precision import with_offset
from voten.explaining.histograms import BINS, Histograms, pooled
from voten.metrics import Array

POINTS = 257
CROWDED = 0.02  # of the range


@dataclass(frozen=True)
class Curve:
    node: str
    series: list[str]  # a name for each column of `results`
    inputs: Array  # [point]: numbers, or the names of levels
    results: Array  # [point, series]
    missing: Array | None  # [series]: the result for a missing value; None for a concept
    missing_seen: bool  # False if training had no missing value, so that it casts the mean vote
    base: Array | None  # [series]: for levels, the result when the feature casts its mean votes
    counts: Array  # training rows in each level, or in each bin
    edges: Array | None  # of the bins; None for levels
    codes: Array  # [code]: a feature's special values
    special: Array  # [code, series]: the results for them
    linear_to: float | None = None  # for values with a long tail: beyond this, their axis is logarithmic

    def with_missing(self) -> Array:
        """The results, then those for the special values, and last that for a missing one."""
        return np.vstack([self.results, self.special, *([] if self.missing is None else [self.missing])])

    def raised(self, offset: float) -> "Curve":
        """For a curve of predictions, with the target's offset."""
        missing, base = (x if x is None else with_offset(x, offset) for x in (self.missing, self.base))
        results, special = with_offset(self.results, offset), with_offset(self.special, offset)
        return replace(self, results=results, special=special, missing=missing, base=base)

    def frame(self, series: str, result: str) -> pd.DataFrame:
        """One line per point and series. The line for a missing value has neither `value` nor `level`."""
        results = self.with_missing()
        lines, numeric = range(len(results)), self.edges is not None
        levels = [None] * len(self.inputs) + ["special"] * len(self.codes) if numeric else list(self.inputs)
        points = {
            "value": pd.Series(np.append(self.inputs, self.codes)).reindex(lines) if numeric else np.nan,
            "level": pd.Series(levels, dtype="str").reindex(lines),
        }
        parts = (
            pd.DataFrame({series: name, **points, result: x}) for name, x in zip(self.series, results.T, strict=True)
        )
        return pd.concat(parts)


def sample_curve(
    function: Callable[[Array], Array],
    name: str,
    series: list[str],
    feature: Feature | None,
    histograms: Histograms,
    node: int,
    bends: Array | None = None,
    column: Array | None = None,
    rarest: int = 1,
) -> Curve:
    """`function` maps the node's values `[point, 1]` to `[point, series]`. `feature` is None for a concept.

    It is also sampled at the `bends` within the range, so that no narrow spike is passed over. `column`, a
    feature's values in some training rows, tells if it has a long tail.
    """
    missing = function(np.array([[np.nan]], np.float32))[0] if feature else None
    seen = bool(feature and feature.missing)
    codes, special = np.array(feature.special if feature else ()), np.zeros((0, len(series)), np.float32)
    if feature and feature.special:
        special = function(feature.codes[:, None])
    if feature and feature.kind == "categorical":
        results = function(np.arange(len(feature.levels), dtype=np.float32)[:, None])
        base = function(np.array([[UNSEEN]], np.float32))[0]
        levels, counts = np.array(feature.levels, object), np.array(feature.counts)
        return Curve(name, series, levels, results, missing, seen, base, counts, None, codes, special)
    counts = histograms.counts[node]
    counts = np.trim_zeros(counts, "b") if counts.any() else counts
    edges = histograms.edges[node, : len(counts) + 1]
    inputs = np.linspace(edges[0], edges[-1], POINTS)
    linear_to = None
    if feature and column is not None and not feature.offset:
        column = feature.on_curve(column)
        if linear_to := _long_tail_start(column, edges):
            edges = _tail_edges(edges[0], edges[-1], linear_to)
            bins = np.digitize(column[np.isfinite(column)], edges[1:-1])
            counts = np.bincount(pooled(bins, rarest), minlength=BINS)
            inputs = np.union1d(inputs, edges)
    if bends is not None:
        inputs = np.union1d(inputs, bends[(bends > edges[0]) & (bends < edges[-1])])
    if feature and feature.special:
        inputs = inputs[~np.isin(inputs.astype(np.float32), feature.codes)]
    results = function(inputs.astype(np.float32)[:, None])
    if feature:
        inputs, edges = feature.decode(inputs), feature.decode(edges)
    return Curve(name, series, inputs, results, missing, seen, None, counts, edges, codes, special, linear_to)


def _long_tail_start(column: Array, edges: Array) -> float | None:
    """A power of ten, if most values other than 0 would be squeezed together near 0."""
    sizes = np.abs(column[np.isfinite(column) & (column != 0)])
    if len(sizes) and (typical := float(np.median(sizes))) < CROWDED * np.ptp(edges):
        return float(10.0 ** np.ceil(np.log10(typical)))
    return None


def _tail_edges(low: float, high: float, linear_to: float) -> Array:
    """Of bins that are about equally wide on such an axis."""
    edges: Array = linear_to * np.sinh(np.linspace(np.arcsinh(low / linear_to), np.arcsinh(high / linear_to), BINS + 1))
    return edges


def joined(frames: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    return pd.concat(frames)[columns] if frames else pd.DataFrame(columns=columns)
