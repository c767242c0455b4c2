"""The teacher: a blend of a bag of networks and of boosted trees. Only its answers are kept."""

from dataclasses import dataclass, replace

import numpy as np

from voten.baselines.boosting import NoLightGBMError
from voten.config.distilling import DistillingConfig
from voten.fitting.bag import fit_bag
from voten.fitting.boosters import fit_boosters
from voten.fitting.course import SHUFFLES, Course
from voten.fitting.ensemble import Ensemble
from voten.fitting.made_up import made_up_rows
from voten.fitting.stages import Stages
from voten.progress import Progress
from voten.voting.learn.fused.curves import Array

BAG_SHARES = np.linspace(0.1, 0.9, 9)  # in the blend. Neither part goes: held-out rows underrate what both add
DRAWS = 8  # of other rows' values, for the mean logits without some features


@dataclass(frozen=True)
class Teaching:
    made_up: Array  # [row, feature]
    sources: Array  # [row]: the training row that each made-up row came from
    logits: Array  # [row, output]: for the made-up rows
    valid_logits: Array  # for the validation rows, which no part of the teacher has learned from or stopped on
    loss: float  # of a single network and a single booster together, on training rows that both held out
    useful: Array  # [feature]: which of them a student should hear
    effects: Array  # [member, slot, output]: of the bag


def teach(
    course: Course, folds: Array, valid: Array, config: DistillingConfig, stages: Stages, progress: Progress
) -> Teaching:
    made_up, sources = made_up_rows(course, config.lessons)

    def answers(ensemble: Ensemble, weak: Array, task: str) -> dict[str, Array]:
        return {
            "made_up": ensemble.logits(made_up, task, progress),
            "valid": ensemble.logits(valid),
            "held_out": ensemble.held_out_logits(course),
            "weak": weak,
            "without_weak": np.array([_held_out_without(ensemble, course, group) for group in weak], np.float32),
        }

    def ask_bag() -> dict[str, Array]:
        bag = fit_bag(course, folds, config.bag, progress)
        weak = _weak_groups(bag.evidence(course), config.weak_evidence)
        return answers(bag, weak, "Asking the bag") | {"effects": bag.effects(course)}

    def ask_boosters() -> dict[str, Array]:
        return answers(fit_boosters(course, folds, config.boosters, progress), bag["weak"], "Asking the trees")

    bag = stages.arrays("bag", ask_bag)
    try:
        boosters = stages.arrays("boosters", ask_boosters) if config.boosters.members else bag
    except NoLightGBMError as error:
        progress.warning(f"The teacher has no boosted trees, which costs some accuracy. {error}")
        boosters = bag

    def blend(answer: str, share: float) -> Array:
        return share * bag[answer] + (1 - share) * boosters[answer]

    both = np.flatnonzero(np.isfinite(blend("held_out", 0.5)).all(1))
    loss, share = min((course.losses(blend("held_out", x)[both], both).mean(), x) for x in BAG_SHARES.tolist())

    # Many weak features may matter together, so the largest group goes that the teacher is not clearly worse without.
    useful = np.ones(course.values.shape[1], bool)
    for group, logits in zip(bag["weak"], blend("without_weak", share), strict=True):
        rises = course.losses(logits[both], both) - course.losses(blend("held_out", share)[both], both)
        standard_error = float(course.standard_error(rises, both))
        if rises.mean() <= min(config.group_evidence * standard_error, config.group_gain * loss):
            useful &= ~group
    noise = course.noise(blend("held_out", share)[both], both)
    return Teaching(made_up, sources, blend("made_up", share), blend("valid", share), noise, useful, bag["effects"])


def _weak_groups(evidence: Array, thresholds: list[float]) -> Array:
    """`[group, feature]`: for each threshold, the features with less evidence. The best feature is in none."""
    return np.unique(evidence < np.minimum(thresholds, evidence.max())[:, None], axis=0)


def _held_out_without(ensemble: Ensemble, course: Course, features: Array) -> Array:
    """As `held_out_logits`, if the features of this mask took their values from other rows."""
    if not features.any():
        return ensemble.held_out_logits(course)
    random = course.random(SHUFFLES)
    donors = (course.values[course.drawn(len(course), random)] for _ in range(DRAWS))
    shuffled = (np.where(features, values, course.values) for values in donors)
    return np.asarray(np.mean([ensemble.held_out_logits(replace(course, values=values)) for values in shuffled], 0))
