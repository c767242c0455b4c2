"""The axes of curves, and the interactions that are worth a trial. Pairs and formulas are screened in coarse cells."""

import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from voten.additive.axes import OPERATIONS, Array, Axis, Batch, Formula, Knots, Levels
from voten.columns.quantiles import choose_knots
from voten.data.encoding import PAIR_LEVELS, Encoding
from voten.fitting.terms.row_sums import add_by_cell
from voten.fitting.terms.sample import RealRows
from voten.fitting.terms.solving import Fit
from voten.fitting.terms.spaces import Space, ordered_levels, ranks

EXACT_VALUES = 2.5  # times a curve's knots: a number with no more values has a knot at each
FORMULA_KNOTS, FORMULA_DIGITS = 32, 5
TAILS = 0.35  # the power by which knots crowd there
COARSE, FINE = 200, 1100  # cells of a pair
MOST_WAVES = 400
BINS = 16
FORMULA_CELLS = 1 << 25  # formulas times rows
LEAST_OPERAND_KNOTS = 4
LIKE_SPREADS = 4.0  # columns that are added or subtracted should share a unit: they overlap, and spread so alike
FOLLOWED = 200  # pairs and formulas, after the first screening
LEADERS = 16  # formulas, which are screened beside as many columns


class Sketch(NamedTuple):
    """A formula that has no knots yet."""

    left: str
    operation: str
    right: str


Candidate = tuple[Sketch | str, ...]  # its axes


@lru_cache(4096)
def columns_of(candidate: Candidate) -> frozenset[str]:
    return frozenset(name for x in candidate for name in ((x,) if isinstance(x, str) else (x.left, x.right)))


class Axes:
    """Makes the spaces of terms. A pair's knots are some of its curves'."""

    def __init__(self, encoding: Encoding, rows: RealRows, most_knots: int) -> None:
        self.rows, self.rarest, self.ordered = rows, encoding.rarest, ordered_levels(encoding.features)
        self.features = {feature.name: feature for feature in encoding.features if not feature.fixed}
        self.lines: dict[Sketch | str, Space] = {}
        for name, feature in self.features.items():
            axis: Axis = Levels(name, len(feature.levels))
            if feature.kind == "numeric":
                values = feature.on_curve(rows.columns[name].astype(np.float32))
                knots = self._knots(values, most_knots, int(EXACT_VALUES * most_knots))
                axis = Knots(name, knots, tuple(feature.codes.tolist()))
            self.lines[name] = Space((axis,), rows, self.ordered)

    def _knots(self, values: Array, most: int, exact: int = 0) -> tuple[float, ...]:
        """They lie closer in the tails, where even quantiles would leave one long straight piece."""
        order = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
        own, weights = self.rows.own_weights[order], np.zeros(len(values))
        below = (own.cumsum() - own / 2) / (own.sum() or 1)
        weights[order] = own * (below * (1 - below) + 1e-9) ** -TAILS
        return tuple(choose_knots(values, most, exact, self.rarest, weights).tolist())

    def formula(self, sketch: Sketch) -> Formula:
        left, right = (self.lines[name].axes[0] for name in (sketch.left, sketch.right))
        assert isinstance(left, Knots)
        assert isinstance(right, Knots)
        offsets = self.features[sketch.left].offset, self.features[sketch.right].offset
        return Formula(left, sketch.operation, right, (), offsets)

    def line(self, source: Sketch | str) -> Space:
        if source not in self.lines:
            assert isinstance(source, Sketch)
            formula = self.formula(source)
            knots = self._knots(_to_few_digits(formula.values(Batch(self.rows.columns, len(self.rows)))), FORMULA_KNOTS)
            self.lines[source] = Space((replace(formula, knots=knots),), self.rows)
        return self.lines[source]

    def space(self, candidate: Candidate, cells: int, taken: Collection[Candidate]) -> Space:
        """A formula that is no term itself says all that it can beside its column."""
        lines = [self.line(source) for source in candidate]
        if len(lines) == 1:
            return lines[0]
        sizes = [line.axes[0].size - line.axes[0].first for line in lines]
        whole = [isinstance(x.axes[0], Levels) or size**2 <= cells for x, size in zip(lines, sizes, strict=True)]
        counts = [cells // max(size, 1) if kept else math.isqrt(cells) for size, kept in zip(sizes, whole, strict=True)]
        axes = tuple(_thinned(line, max(count, 4)) for line, count in zip(lines, counts[::-1], strict=True))
        alone = isinstance(candidate[0], Sketch) and candidate[:1] not in taken
        return Space(axes, self.rows, self.ordered, min(cells // 2, MOST_WAVES), [1] if alone else None)


def _to_few_digits(values: Array) -> Array:
    """So that results which differ by their operands' rounding alone share a knot."""
    with np.errstate(all="ignore"):
        steps = 10.0 ** (np.floor(np.log10(np.abs(values))) - FORMULA_DIGITS + 1)
        return np.where(steps > 0, (values / steps).round() * steps, values).astype(np.float32)


def _thinned(line: Space, count: int) -> Axis:
    [axis] = line.axes
    if isinstance(axis, Levels) or len(axis.knots) <= count:
        return axis
    nearest = np.abs(ranks(line.weights[axis.first :])[:, None] - np.linspace(0, 1, count)).argmin(0)
    return replace(axis, knots=tuple(axis.knots[place] for place in np.unique(nearest)))


class Screen:
    """Ranks candidates by what the residuals show in cells of `BINS` by `BINS`, and in coarser ones."""

    def __init__(self, axes: Axes, fit: Fit, fan_in: int) -> None:
        """`fit` has the curves alone."""
        self.axes, self.fan_in = axes, fan_in
        curves = sorted(fit.parts[1:], key=lambda part: -part.evidence)
        self.names = [part.space.features[0] for part in curves]
        self.bins: dict[Sketch | str, Array] = {
            name: _feature_bins(part.space, part.table) for name, part in zip(self.names, curves, strict=True)
        }
        self.formulas: list[Candidate] = []
        for sketch, values in self._formulas():
            self.bins[sketch] = _quantile_bins(values)
            self.formulas.append((sketch,))
        self.pairs: list[Candidate] = [x for x in combinations(axes.features, 2) if self._is_small(x)]
        self._forms: dict[frozenset[str], list[Candidate]] = {}
        for candidate in (*self.pairs, *self.formulas):
            self._forms.setdefault(columns_of(candidate), []).append(candidate)
        self._counts = len(self.pairs), len(self.formulas)

    def forms(self, columns: frozenset[str]) -> list[Candidate]:
        """The pair and the formulas of two columns."""
        return self._forms.get(columns, [])

    def rivals(self, candidate: Candidate) -> int:
        """How many there are of its kind."""
        pairs, formulas = self._counts
        if isinstance(candidate[0], str):
            return pairs
        return formulas if len(candidate) == 1 else formulas * len(self.names)

    def ranked(self, fit: Fit, taken: Sequence[Candidate]) -> list[list[Candidate]]:
        """Pairs, formulas, and formulas beside a column: of each kind, the most promising first."""
        self.pairs, self.formulas = (self._ranked(fit, x)[:FOLLOWED] for x in (self.pairs, self.formulas))
        related = [form for x in (*taken, *self.pairs[:2]) for form in self.forms(columns_of(x))]
        leaders = dict.fromkeys(x for x, *_ in (*self.formulas[:LEADERS], *related) if isinstance(x, Sketch))
        beside = [x for x in product(leaders, self.names[:LEADERS]) if len(columns_of(x)) == 3 <= self.fan_in]
        return [self.pairs, self.formulas, self._ranked(fit, [x for x in beside if self._is_small(x)])]

    def _is_small(self, candidate: Candidate) -> bool:
        """Whether one picture can show it."""
        return all(len(self.axes.features[x].levels) <= PAIR_LEVELS for x in candidate if isinstance(x, str))

    def _formulas(self) -> Iterator[tuple[Sketch, Array]]:
        """Those of the strongest numbers first. No table proves a constraint through a ratio or a product."""
        operands, rows = {}, self.axes.rows
        for name in self.names:
            feature, [axis] = self.axes.features[name], self.axes.lines[name].axes
            if isinstance(axis, Knots) and len(axis.knots) >= LEAST_OPERAND_KNOTS and not feature.direction:
                values = feature.on_curve(rows.columns[name]) + feature.offset
                operands[name] = np.where(np.isfinite(values), values, np.nan)
        names = list(operands)[: math.isqrt(FORMULA_CELLS // (2 * len(rows)))]
        spreads = {name: np.nanmean(np.abs(operands[name] - np.nanmedian(operands[name]))) for name in names}
        spans = {name: np.nanquantile(operands[name], [0.01, 0.99]) for name in names}
        # A divisor has one sign and few zeros. Of two such, the smaller divides.
        ranks = {x: (np.mean(operands[x] <= 0).round(2), np.nanmedian(np.abs(operands[x]))) for x in names}
        for pair in combinations(names, 2):
            right, left = sorted(pair, key=ranks.__getitem__)
            alike = max(spreads[left], spreads[right]) <= LIKE_SPREADS * min(spreads[left], spreads[right])
            alike &= spans[left][0] <= spans[right][1] and spans[right][0] <= spans[left][1]
            dated = any(self.axes.features[x].date and self.axes.features[x].date.part != "year" for x in pair)  # type: ignore[union-attr]
            for operation in "" if dated else "*" + "/" * bool(ranks[right][0] < 0.1) + "-+" * bool(alike):
                with np.errstate(all="ignore"):
                    values = OPERATIONS[operation](operands[left], operands[right]).astype(np.float32)
                yield Sketch(left, operation, right), values

    def _ranked(self, fit: Fit, candidates: Sequence[Candidate]) -> list[Candidate]:
        promise = np.zeros(len(candidates))
        for scores, curvatures in zip(fit.scores, fit.curvatures, strict=True):
            variances = (np.square(scores) + fit.noise * curvatures) / 2  # so that a few wild rows count less
            cells = np.zeros((2, len(candidates), BINS * BINS))
            for place, (first, *second) in enumerate(candidates):
                own = self.bins[first] * BINS + (self.bins[second[0]] if second else 0)
                add_by_cell(own, scores, variances, cells[0, place], cells[1, place])
            promise += _promise(cells.reshape(2, -1, BINS, BINS))
        return [candidates[place] for place in np.argsort(-promise, kind="stable")]


def _feature_bins(line: Space, table: Array) -> Array:
    """Levels follow their votes."""
    first, size = line.first_in_order(0), line.weights.size
    places = np.zeros(size)
    if first < size:
        places[first:] = (1 + ranks(line.weights[first:]) * (BINS - 1)) / BINS
    else:
        met = np.flatnonzero(line.weights)
        places[met[np.argsort(table[met, 0], kind="stable")]] = np.linspace(0, 1, len(met))
    return np.asarray((line.design @ places * BINS).clip(0, BINS - 1), np.uint8)


def _quantile_bins(values: Array) -> Array:
    """What is missing falls in the lowest."""
    some = np.sort(values[:: max(1, len(values) // 256)])
    some = some[np.isfinite(some)]
    edges = some[np.arange(1, BINS if len(some) else 0) * len(some) // BINS]
    return np.asarray((values > edges[:, None]).view(np.uint8).sum(0, np.uint8))


def _promise(cells: Array) -> Array:
    """The best log evidence for cells that each have an effect of their own, of any size and at any fineness.

    `cells` is `[score or variance, candidate, line, column]`.
    """
    best, totals = np.full(cells.shape[1], -np.inf), cells[1].sum((1, 2), keepdims=True) + 1e-300
    while cells.shape[-1] > 1:
        squares, variances = np.square(cells[0]), cells[1]
        for doubt in (share * totals for share in (0.1, 0.01, 0.001)):
            best = np.maximum(best, (squares / (variances + doubt) - np.log1p(variances / doubt)).sum((1, 2)) / 2)
        cells = cells[..., ::2, :] + cells[..., 1::2, :]
        cells = cells[..., ::2] + cells[..., 1::2]
    return best
