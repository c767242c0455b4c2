"""The whole recipe. The real rows choose the link, the terms and their priors. A teacher helps to fill the tables."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from voten.additive.axes import Array
from voten.additive.model import LOG_LINKS
from voten.additive.risk_sets import RiskSets
from voten.additive.terms import Sum, Term
from voten.config.distilling import GlassConfig
from voten.data.encoding import Encoding
from voten.data.offsets import offset_curve
from voten.errors import VotenError
from voten.fitting.teacher import TeacherOutputs
from voten.fitting.terms.candidates import Axes
from voten.fitting.terms.choosing import Search, guessing, needed_features, with_a_say, with_curves
from voten.fitting.terms.every_row import EveryRow
from voten.fitting.terms.finishing import as_sum, with_bands
from voten.fitting.terms.losses import CrossEntropy, Deviance, Huber, Loss, PartialLikelihood, Pinball
from voten.fitting.terms.monotone import held
from voten.fitting.terms.sample import real_rows, taught_rows
from voten.fitting.terms.smoothing import resmoothed_if_sound
from voten.fitting.terms.solving import STEPS, Fit
from voten.fitting.terms.teaching import Teacher
from voten.fitting.training_set import TrainingSet
from voten.objectives import robust_spread
from voten.progress import SILENT, Progress

TASK = "Learning the terms"
LINK_TRIAL = 1  # interactions, with which two links are compared
LOG_GAIN = 0.01  # of the loss: what a log link must gain, as amounts are easier to read than factors
LOG_REACH = 3.0  # times the greatest label: what it may predict for a made-up row
SMALL_COHORT = 1000  # rows. Fewer have too few events to prove a column, and a cohort's were chosen as prognostic
RUNG_STEPS = 6  # of the solver, for a model that is only scored


class Learned(NamedTuple):
    model: Sum  # with bands
    ladder: list[Sum]  # with no interactions, with one, and so on, all from the rows that chose the terms
    logged: bool  # whether a log link was chosen for a loss that has none


def learn_terms(
    training: TrainingSet,
    folds: Array,
    answers: TeacherOutputs,
    config: GlassConfig,
    progress: Progress = SILENT,
    every_row: EveryRow | None = None,
) -> Learned:
    """With `every_row`, the `training` rows are a sample."""
    encoding, most = training.encoding, max(config.concepts, len(training.encoding.pairs))
    fixed = [offset_curve(feature) for feature in encoding.features if feature.fixed]
    real, required = real_rows(training, folds).on_top_of(fixed), [x.name for x in encoding.features if x.required]
    doubtful = np.array(encoding.names)[~answers.useful].tolist()
    with threadpool_limits(1):  # the matrices are small, and their sums then do not depend on the machine's cores
        progress.update(TASK, 0, most + 2, "curves")
        axes, directions = Axes(encoding, real, config.knots), encoding.directions
        teacher = Teacher(taught_rows(training, answers).on_top_of(fixed), real.weights.sum(), doubtful)
        searches = [Search(axes, loss, teacher, encoding, config) for loss in losses_for(encoding, axes, config.link)]
        for search in searches:
            search.extend(min(most, LINK_TRIAL))
        search = _of_better_link(searches, teacher)
        for count in range(len(search.fits), most + 1):
            progress.update(TASK, count, most + 2, "interactions")
            search.extend(count)

        progress.update(TASK, most + 1, most + 2, "tables")
        *rungs, last = search.fits
        last = with_a_say(resmoothed_if_sound(last, last.parts[1:]), [*((name,) for name in required), *encoding.pairs])
        if len(last.scores) > 1:  # the priors of many classes settle slowly, which is no gain of the last interaction
            rungs = [_better(x, last.with_parts(last.parts[: len(x.parts)]).solved(RUNG_STEPS)) for x in rungs]
        doubtful = [] if encoding.event and len(training) < SMALL_COHORT else doubtful
        needed = needed_features(last, doubtful, config.feature_price) | set(required)
        fits = [x.with_parts([y for y in x.parts if needed.issuperset(y.space.features)]) for x in (*rungs, last)]
        fits = [held(fit, directions) for fit in teacher.taught(fits, [RUNG_STEPS] * len(rungs) + [STEPS])]
        ladder = [as_sum(fit, directions) for fit in fits]
        progress.update(TASK, most + 2, most + 2)
        model, last = ladder[-1], fits[-1]
        if every_row:
            last = held(every_row.fitted(last, fixed), directions)
            model = as_sum(last, directions, None if encoding.event else every_row.shortfall)
        model = with_bands(model, last)
    model, *ladder = (_with_curves_of(fixed, total, encoding.names) for total in (model, *ladder))
    return Learned(model, ladder, last.loss.logged and not encoding.objective.has_factors)


def curve_logits(training: TrainingSet, folds: Array, config: GlassConfig) -> Array:
    """`[row]`: of a model of curves alone, with one output."""
    fixed = [offset_curve(feature) for feature in training.encoding.features if feature.fixed]
    with threadpool_limits(1):
        axes = Axes(training.encoding, real_rows(training, folds).on_top_of(fixed), config.knots)
        [loss] = losses_for(training.encoding, axes, config.link)
        return with_curves(guessing(axes.rows, loss), axes).logits[:, 0]


def _of_better_link(searches: list[Search], teacher: Teacher) -> Search:
    """Where labels are surely 0, factors sink without end and others rise to cancel them. New rows then run away."""
    if len(searches) == 1:
        return searches[0]
    plain, logged = searches
    fit = logged.fits[-1]
    gains = fit.expected_total * (1 + LOG_GAIN) < plain.fits[-1].expected_total
    return logged if gains and teacher.greatest_prediction(fit) <= LOG_REACH * fit.rows.targets.max() else plain


def _better(*fits: Fit) -> Fit:
    return min(fits, key=lambda fit: fit.expected_total)


def _with_curves_of(fixed: list[Term], total: Sum, features: list[str]) -> Sum:
    """The curves keep the features' order."""
    places = {name: place for place, name in enumerate(features)}
    terms = sorted([*fixed, *total.terms], key=lambda term: places[term.name] if term.is_curve else len(places))
    return replace(total, terms=tuple(terms))


def losses_for(encoding: Encoding, axes: Axes, link: str) -> list[Loss]:
    """The user's loss, under each link that suits the labels."""
    rows = axes.rows
    if encoding.classes:
        return [CrossEntropy()]
    if encoding.event:
        return [PartialLikelihood(RiskSets(rows.targets[:, 0], rows.weights))]
    if encoding.loss in LOG_LINKS:
        return [Deviance(encoding.loss_shape)]
    loss: Huber | Pinball = Huber(delta=encoding.loss_shape) if encoding.loss == "huber" else Huber()
    if encoding.loss == "quantile":
        plain = with_curves(guessing(rows, loss), axes)
        spread = robust_spread((rows.targets - plain.logits)[:, 0], rows.own_weights)
        loss = Pinball(level=encoding.loss_shape, width=spread * len(rows) ** -0.25)
    positive = rows.targets.min() > 0 or (rows.targets.min() == 0 < rows.targets.max() and not encoding.loss)
    if any(feature.fixed for feature in encoding.features):  # an offset, which is then an amount
        return [loss]
    if not positive or encoding.target_offset:
        if link == "log":
            raise VotenError(
                f"A log link needs labels above 0 that differ by a part of their size, unlike '{encoding.target}'."
            )
        return [loss]
    return [replace(loss, logged=x == "log") for x in ("identity", "log") if link in (x, "auto")]
