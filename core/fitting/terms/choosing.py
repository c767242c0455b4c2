"""Which terms the model has. The real rows' labels decide. A teacher has seen them all, so it only seconds."""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from voten.config.distilling import GlassConfig
from voten.data.encoding import Encoding
from voten.fitting.terms.candidates import COARSE, FINE, Axes, Candidate, Screen, Sketch, columns_of
from voten.fitting.terms.coarsening import coarsened
from voten.fitting.terms.losses import Loss
from voten.fitting.terms.monotone import held
from voten.fitting.terms.sample import RealRows
from voten.fitting.terms.smoothing import default_part, held_out_gain, resmoothed, resmoothed_if_sound, smoothed
from voten.fitting.terms.solving import Block, Fit, Part
from voten.fitting.terms.spaces import FAMILIES, Space
from voten.fitting.terms.teaching import Teacher

FREE = 1e12  # the strength of the intercept's prior
CURVE_ROUNDS = 2
TRIALS = 4, 3, 2  # in each round, of new pairs, formulas, and formulas beside a column
DOUBT = 0.3  # the share of the log of its rivals' number, by which a candidate's evidence is marked down
SURE = 5.0  # log evidence beyond that whole log, from which a term needs no teacher to second it
THREE_COLUMNS = 0.75  # what such a term's gain counts for, as it is harder to read
LEAST_LOSS = 0.005  # of guessing's, as which the loss that is left counts
MOST_REFUSALS = 3
MUCH = 0.05  # of the loss. After such a gain, all curves have less noise to fear
DETAILED = 18  # effective parameters, from which a pair tries finer knots


def guessing(rows: RealRows, loss: Loss) -> Fit:
    space, guess = Space((), rows), loss.guess(rows.targets, rows.weights) - np.mean(rows.offsets)
    logits = np.tile(guess, (len(rows), 1)) + rows.offsets
    scales = np.sqrt(FREE / (rows.weights @ loss.curvatures(logits, rows.targets)))
    blocks = (
        Block(np.array([[scale]]), np.array([own / scale]), np.array([FREE]), 0.0)
        for own, scale in zip(guess, scales, strict=True)
    )
    fit = Fit(rows, loss, (Part(space, tuple(blocks)),))
    return fit.solved() if np.any(rows.offsets) else fit


def with_curves(fit: Fit, axes: Axes) -> Fit:
    """All start with the same prior, so that features which say the same share the say."""
    fit = fit.with_parts([*fit.parts, *(default_part(fit, axes.line(name)) for name in axes.features)]).solved()
    for _ in range(CURVE_ROUNDS):
        fit = resmoothed(fit, fit.parts[1:])
    return fit


class Search:
    """Adds the best interaction while it gains on held-out rows, and more than the luckiest of its rivals would."""

    def __init__(self, axes: Axes, loss: Loss, teacher: Teacher, encoding: Encoding, config: GlassConfig) -> None:
        self.axes, self.teacher, self.config = axes, teacher, config
        self.directions, self.asked = encoding.directions, encoding.pairs
        self.guess = guessing(axes.rows, loss)
        self.fits = [with_curves(self.guess, axes)]  # with no interactions, with one, and so on
        self.taken: list[Candidate] = []
        self.worths: dict[Candidate, float] = {}  # at their last trial
        self.refusals = 0
        self._steps = self._search()

    def extend(self, most: int) -> None:
        self.fits += islice(self._steps, max(0, most - len(self.taken)))

    def _search(self) -> Iterator[Fit]:
        fit = self.fits[0]
        screen = Screen(self.axes, fit, self.config.fan_in)
        for pair in self.asked:
            part = smoothed(fit, self.axes.space(pair, COARSE, self.taken))
            part = smoothed(fit, coarsened(fit, part)) if _says_something(part) else part
            fit = fit.with_part(part)
            self.taken.append(pair)
            yield fit
        while True:
            for candidate, part in self._best_first(fit, screen):
                if larger := self._joined(fit, candidate, part, screen.rivals(candidate)):
                    break
                self.refusals += 1
                if self.refusals >= MOST_REFUSALS:
                    return
            else:
                return
            fit, self.refusals = larger, 0
            self.taken.append(candidate)
            yield fit

    def _best_first(self, fit: Fit, screen: Screen) -> Iterator[tuple[Candidate, Part]]:
        """A worth seldom rises as terms join, so only the best of the earlier candidates are tried again."""
        tried: dict[Candidate, Part] = {}

        def trial(candidate: Candidate, *, quickly: bool = True) -> None:
            part = tried[candidate] = smoothed(fit, self.axes.space(candidate, COARSE, self.taken), quickly=quickly)
            worth = (part.evidence - DOUBT * math.log(screen.rivals(candidate))) * np.mean(
                [x.noise for x in part.blocks]
            )
            self.worths[candidate] = worth * (THREE_COLUMNS if len(columns_of(candidate)) > 2 else 1)

        for ranked, count in zip(screen.ranked(fit, self.taken), TRIALS, strict=True):
            for candidate in islice((x for x in ranked if x not in self.worths and self._is_open(x)), count):
                trial(candidate)
        while hopeful := [x for x, worth in self.worths.items() if worth > 0 and self._is_open(x)]:
            best = max(hopeful, key=self.worths.__getitem__)
            # The same columns get no second term, so every form of it has its say first.
            forms = [best, *screen.forms(columns_of(best))]
            if untried := [x for x in forms if x not in tried and self._is_open(x)]:
                trial(untried[0])
            else:
                # A quick trial underrates a straight line, which is a formula's best claim against a pair.
                finalists = [x for x in hopeful if x == best or (x in forms and len(x) == 1)]
                for candidate in finalists:
                    trial(candidate, quickly=False)
                best = max(finalists, key=self.worths.__getitem__)
                self.worths[best] = 0.0
                yield best, tried[best]

    def _is_open(self, candidate: Candidate) -> bool:
        """A formula that stands beside a column already says what it can alone."""
        columns = columns_of(candidate)
        if any(columns == columns_of(other) for other in self.taken):
            return False
        said = isinstance(candidate[0], Sketch) and candidate[:1] not in self.taken
        return not (said and any(candidate[0] == other[0] for other in self.taken))

    def _joined(self, fit: Fit, candidate: Candidate, part: Part, rivals: int) -> Fit | None:
        """The fit with this term, if it gains enough."""
        if len(candidate) > 1 and max(block.freedom for block in part.blocks) > DETAILED:
            finer = smoothed(fit, self.axes.space(candidate, FINE, self.taken))
            part = max(part, finer, key=lambda x: x.evidence)
        left = max(fit.total, LEAST_LOSS * self.guess.total)
        # The price is a share of the loss that is left, or of that which is gone if that is less.
        price = self.config.concept_price + self.config.channel_price * len(part.space.features)
        least = price * min(left, max(self.guess.total - fit.total, 0))
        if (gain := held_out_gain(fit, part)) <= least:
            return None
        if len(candidate) > 1:
            part = replace(smoothed(fit, coarsened(fit, part)), evidence=part.evidence)
        larger = fit.with_part(part)
        # A teacher may be blind to a sharp formula, so a large gain needs less of a margin.
        sure = part.evidence > math.log(rivals) + (0 if gain > MUCH * left else SURE)
        if not (sure or self.teacher.seconds(fit, larger)):
            return None
        columns = set(self.axes.features if gain > MUCH * left else part.space.features)
        curves = [x for x in larger.parts[1 : 1 + len(self.axes.features)] if x.space.features[0] in columns]
        larger = resmoothed_if_sound(larger, curves)
        if self.directions.keys() & set(part.space.features):
            before, after = (held(x, self.directions).expected_total for x in (fit, larger))
            return larger if before - after > least else None
        return larger


def _says_something(part: Part) -> bool:
    return max(block.freedom for block in part.blocks) >= 0.5


def with_a_say(fit: Fit, demanded: Collection[tuple[str, ...]]) -> Fit:
    """The terms of these columns show what the rows say of them, also where that may be no more than chance."""
    silent = [x for x in fit.parts if x.space.features in demanded and not _says_something(x)]
    parts = [default_part(fit, x.space, -len(FAMILIES)) if x in silent else x for x in fit.parts]
    return fit.with_parts(parts).solved() if silent else fit


def needed_features(fit: Fit, doubtful: Collection[str], price: float) -> set[str]:
    """Those of the interactions, and those that gain the share `price` of the loss on held-out rows.

    One that is `doubtful` also needs more evidence than chance gives to the best of so many.
    """
    curves = {part.space.features[0]: part for part in fit.parts if len(part.space.features) == 1}
    needed = {name for part in fit.parts if len(part.space.features) > 1 for name in part.space.features}
    for name, part in curves.items():
        if name not in needed and (name not in doubtful or part.evidence > 1 + math.log(len(curves))):
            needed.update([name] if held_out_gain(fit, part) > price * fit.total else [])
    return needed or {max(curves, key=lambda name: curves[name].evidence)}
