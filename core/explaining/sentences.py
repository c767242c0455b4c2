"""A sentence for each term. It tells what the whole model does when a value is changed, so `predict` bears it out.

Its figures are mean changes of the score over the training rows. Its values are round, or shared by many rows.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations, pairwise, permutations
from typing import NamedTuple

import numpy as np

from voten.additive.axes import Batch, Formula
from voten.additive.model import across_classes
from voten.additive.terms import Term
from voten.columns.rounding import on_grid, round_step
from voten.data.encoding import Encoding, Feature
from voten.explaining.maps import commonest
from voten.metrics import Array
from voten.model import Model

QUANTILES = np.linspace(0.02, 0.98, 25)
FEW_VALUES, COMMON_LEVELS = 100, 10  # at each of which rows may be parted
COMMON = 0.005  # of the rows: a value that fewer have is not told of
WORTH_TELLING = 0.25  # of a term's largest change
TRIAL_ROWS = 200  # on which a formula's values are chosen
LEVELS_FIRST = 1.5  # "from no to yes" is plainer than "from 23 to 51", so it wins a near tie
NOTHING = "Too few rows differ in it to tell what it does."


@dataclass(frozen=True)
class Variable:
    """A feature, or a formula of two, on some rows."""

    feature: Feature
    column: Array
    number: int | None  # of the feature

    def plain_values(self, rarest: int) -> Array:
        """Numbers that span nearly all rows; or the commonest levels."""
        if self.feature.kind == "categorical":
            return commonest(self.feature, len(self.feature.levels)).astype(float)
        present = self.column[np.isfinite(self.feature.on_curve(self.column))]
        distinct, counts = np.unique(present, return_counts=True)
        shared = distinct[counts >= max(rarest, COMMON * len(present))]
        if len(distinct) < 3 or (len(shared) and len(distinct) <= FEW_VALUES and np.isin(present, shared).mean() > 0.9):
            return np.asarray(shared, float)
        parts = present, present[present != distinct[counts.argmax()]]  # the commonest may be most rows' value
        values = np.unique([np.quantile(part, QUANTILES, method="nearest") for part in parts])
        gaps = 2 * np.gradient(values) if len(values) > 1 else np.abs(values) + 1
        steps = [round_step(max(float(gap), float((present % 1 == 0).all()))) for gap in gaps]
        rounded = [x if x in shared else on_grid(round(x / step), step) for x, step in zip(values, steps, strict=True)]
        return np.setdiff1d(np.array(rounded, np.float32), self.feature.codes).astype(float)

    def off_curve(self) -> list[float]:
        """The special values and the missing one, if they are common."""
        return [x for x in (*self.feature.codes.tolist(), np.nan) if self.equals(x).mean() >= COMMON]

    def equals(self, value: float) -> Array:
        return np.isnan(self.column) if np.isnan(value) else self.column == value

    def text(self, value: float) -> str:
        return self.feature.written(value)


class Parting(NamedTuple):
    """Two groups of rows."""

    first: Array
    second: Array
    words: tuple[str, str] | None  # of what each has in common, if they can follow "is"
    values: tuple[float, float] | None  # typical of each, if one can be changed to the other


class Sentences:
    """Each method gives one for each output."""

    def __init__(self, model: Model, encoding: Encoding, rows: Array, weights: Array | None) -> None:
        self.model, self.encoding, self.rows = model, encoding, rows
        self.weights = np.ones(len(rows)) if weights is None else weights.astype(float)

    def feature(self, number: int) -> Variable:
        return Variable(self.encoding.features[number], self.rows[:, number], number)

    def formula(self, formula: Formula) -> Variable:
        column = formula.values(Batch.of(self.encoding.names, self.rows))
        return Variable(Feature(formula.name, "numeric"), column, None)

    def of_feature(self, number: int, mean_scores: Callable[[Array], Array], *, alone: bool) -> list[str]:
        """`mean_scores` maps values `[point]` to `[point, output]`. If it acts `alone`, every row changes alike."""
        variable = self.feature(number)
        values, others = variable.plain_values(self.encoding.rarest), variable.off_curve()
        if levels := variable.feature.kind == "categorical":
            counts = np.array(variable.feature.counts)[values.astype(int)]
            values, others = values[:1], [*values[1:][counts[1:] >= COMMON * counts.sum()], *others]
        points = np.append(values, others)
        opening = f"{'Changing' if alone else 'On average, with its interactions, changing'} {variable.feature.name}"
        return [
            self._changes(opening, variable, [(points[a], points[b], scores[b] - scores[a]) for a, b in steps], output)
            for output, scores in enumerate(mean_scores(points).T if len(points) else np.zeros((self._outputs, 0)))
            for steps in [_main_steps(scores, len(values), both_ways=levels)]
        ]

    def of_interaction(self, term: Term | None, features: Sequence[int], votes: Array) -> list[str]:
        """`term` is given for a pair or a formula. `votes` `[row, output]` are the interaction's own."""
        if not (term and isinstance(formula := term.axes[0], Formula)):
            return self._of_pair([self.feature(number) for number in features[:2]], votes)
        if len(term.axes) == 1:
            return self._of_formula(formula)
        return self._of_pair([self.formula(formula), self.feature(features[-1])], votes)

    def _of_formula(self, formula: Formula) -> list[str]:
        """It is changed through its left operand."""
        variable, left = self.formula(formula), self.encoding.names.index(formula.left.feature)
        right = formula.operand(1, self.rows[:, self.encoding.names.index(formula.right.feature)].astype(float))
        usable = np.flatnonzero(np.isfinite(variable.column) & ((right != 0) | (formula.operation in "+-")))
        points = variable.plain_values(self.encoding.rarest)
        if len(points) < 2 or not len(usable):
            return [NOTHING] * self._outputs

        @cache
        def mean_scores(value: float, step: int) -> Array:
            rows = usable[::step]
            scores = self._scores(left, formula.left_for(value, right[rows]), rows)
            return np.asarray(np.average(scores, 0, self.weights[rows]))

        opening = f"On average, with its columns' other terms, changing {formula.name} through {formula.left.feature}"
        sentences = []
        for output, trial in enumerate(np.array([mean_scores(x, 1 + len(usable) // TRIAL_ROWS) for x in points]).T):
            steps = [(points[a], points[b]) for a, b in _main_steps(trial, len(points))]
            changes = [(a, b, (mean_scores(b, 1) - mean_scores(a, 1))[output]) for a, b in steps]
            sentences.append(self._changes(opening, variable, changes, output))
        return sentences

    def _of_pair(self, variables: Sequence[Variable], votes: Array) -> list[str]:
        """One change, in the two groups of rows in which it differs most."""
        own = votes[:, np.square(votes).sum(0).argmax()]
        found = [self._clearest(x, by, own) for x, by in permutations(variables, 2) if x.number is not None]
        if not any(found):
            return [NOTHING] * self._outputs
        _, changed, (start, end), by, groups = max(filter(None, found), key=lambda x: x[0])
        assert changed.number is not None
        assert groups.words
        rises = self._scores(changed.number, end, slice(None)) - self._scores(changed.number, start, slice(None))
        first, second = (np.average(rises[rows], 0, self.weights[rows]) for rows in groups[:2])
        change = f"On average, changing {changed.feature.name} from {changed.text(start)} to {changed.text(end)}"
        return [
            f"{change} {self._verb(output)} by {self._size(first[output])} where {by.feature.name} is "
            f"{groups.words[0]}, and by {self._size(second[output])} where it is {groups.words[1]}."
            for output in range(self._outputs)
        ]

    def _clearest(
        self, changed: Variable, by: Variable, votes: Array
    ) -> tuple[float, Variable, tuple[float, float], Variable, Parting] | None:
        """The table of two by two groups whose difference of differences explains most of the votes."""
        changes = [x for x in _partings(changed, self.encoding.rarest) if x.values]
        groups = [x for x in _partings(by, self.encoding.rarest) if x.words]
        if not (changes and groups):
            return None
        contrast, noise = np.zeros((2, len(changes), len(groups)))
        for mine, theirs in np.ndindex(2, 2):
            left, right = (np.array([x[n] for x in y], np.float32) for n, y in ((mine, changes), (theirs, groups)))
            shares = (self.weights / self.weights.mean()).astype(np.float32)
            sizes, totals = (((left * x) @ right.T).astype(float) for x in (shares, shares * votes.astype(np.float32)))
            sizes[sizes < self.encoding.rarest] = np.nan
            contrast += (-1) ** (mine + theirs) * totals / sizes
            noise += 1 / sizes
        merits = np.nan_to_num(np.square(contrast) / noise, nan=-1)
        change, group = divmod(int(merits.argmax()), len(groups))
        values, merit = changes[change].values, merits.max() * LEVELS_FIRST ** (changed.feature.kind == "categorical")
        return (merit, changed, values, by, groups[group]) if values and merit >= 0 else None

    @property
    def _outputs(self) -> int:
        return len(self.encoding.outputs)

    def _scores(self, feature: int, value: float | Array, rows: Array | slice) -> Array:
        changed = self.rows[rows].copy()
        changed[:, feature] = value
        return across_classes(self.model.logits(changed))

    def _changes(self, opening: str, variable: Variable, changes: list[tuple[float, float, float]], output: int) -> str:
        """Each change is from a value, to a value, and of a size."""
        if not changes:
            return NOTHING
        parts = [
            f"from {variable.text(start)} to {variable.text(end)}{'' if place else ' ' + self._verb(output)} "
            f"by {self._size(size)}"
            for place, (start, end, size) in enumerate(changes)
        ]
        return f"{opening} {', '.join(parts[:-1])}{', and ' * (len(parts) > 1)}{parts[-1]}."

    @property
    def _in_factors(self) -> bool:
        return self.encoding.task == "binary" or self.encoding.objective.has_factors

    def _verb(self, output: int) -> str:
        encoding = self.encoding
        subject = encoding.outcome_level(1) if encoding.task == "binary" else f"the {encoding.output_meaning(output)}"
        return f"{'multiplies' if self._in_factors else 'moves'} {subject}"

    def _size(self, change: float) -> str:
        if not self._in_factors:
            return f"{'−' if change < 0 else '+'}{float(f'{abs(change):.3g}'):,.12g}"
        factor = float(np.exp(min(change, 700)))
        return f"{factor:.2f}" if 0.1 <= factor < 10 else f"{float(f'{factor:.2g}'):,.12g}"


def _main_steps(scores: Array, in_order: int, *, both_ways: bool = False) -> list[tuple[int, int]]:
    """Between which points the score changes most: along those that are `in_order`, and from there to the others."""
    if not in_order:
        return [(int(scores.argmin()), int(scores.argmax()))] if len(scores) > 1 else []
    along, others = scores[:in_order], np.arange(in_order, len(scores))
    steps = list(pairwise(sorted({0, int(along.argmin()), int(along.argmax()), in_order - 1})))
    if len(others):
        ends = {int(others[scores[others].argmax()]), int(others[scores[others].argmin()])}
        ranked = sorted(ends, key=lambda end: -abs(scores[end] - scores[0]))
        steps += [(0, end) for end in ranked[: 1 + both_ways]]
    sizes = [abs(scores[end] - scores[start]) for start, end in steps]
    return [step for step, size in zip(steps, sizes, strict=True) if size >= WORTH_TELLING * max(sizes)]


def _partings(variable: Variable, rarest: int) -> Iterator[Parting]:
    values, text, column = variable.plain_values(rarest), variable.text, variable.feature.on_curve(variable.column)
    if variable.feature.kind == "categorical":
        levels = [*values[:COMMON_LEVELS], *variable.off_curve()]
        for pair in combinations(levels, 2):
            words = (text(pair[0]), text(pair[1])) if len(levels) == 2 else None
            yield Parting(variable.equals(pair[0]), variable.equals(pair[1]), words, pair)
        for level in levels if len(levels) > 2 else []:
            yield Parting(own := variable.equals(level), ~own, (text(level), "anything else"), None)
        return

    def typical(rows: Array, among: Array) -> float:
        return float(among[np.abs(among - np.median(column[rows])).argmin()])

    for place, edge in enumerate(values[1:], 1):
        if (below := column < edge).any() and (above := column >= edge).any():
            words = f"under {text(edge)}", f"{text(edge)} or more"
            words = (text(values[0]), text(edge)) if np.isin(column[below | above], values[:2]).all() else words
            yield Parting(below, above, words, (typical(below, values[:place]), typical(above, values[place:])))
    for code in variable.off_curve() if len(values) and (ordinary := np.isfinite(column)).any() else []:
        yield Parting(ordinary, variable.equals(code), ("known", text(code)), (typical(ordinary, values), code))
