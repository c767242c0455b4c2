"""The teacher: a blend of a bag of networks and of boosted trees. Only its answers are kept."""

from dataclasses import dataclass, replace

import numpy as np

from voten.baselines.boosting import NoLightGBMError
from voten.config.distilling import DistillingConfig
from voten.fitting.bag import fit_bag
from voten.fitting.boosters import fit_boosters
from voten.fitting.ensemble import Ensemble
from voten.fitting.made_up import made_up_rows
from voten.fitting.stages import Stages
from voten.fitting.training_set import SHUFFLES, TrainingSet
from voten.progress import Progress
from voten.voting.learn.fused.curves import Array

BAG_SHARES = np.linspace(0.1, 0.9, 9)  # in the blend. Neither part goes: held-out rows underrate what both add
GROUP_EVIDENCE = 0.5  # standard errors by which a group of weak features must help the teacher, to stay,
GROUP_GAIN = 0.01  # or else this share of its loss
DRAWS = 8  # of other rows' values, for the mean logits without some features


@dataclass(frozen=True)
class TeacherOutputs:
    made_up: Array  # [row, feature]
    sources: Array  # [row]: the training row that each made-up row came from
    logits: Array  # [row, output]: for the made-up rows
    valid_logits: Array  # for the validation rows, which no part of the teacher has learned from or stopped on
    useful: Array  # [feature]: false for those that the teacher is known to do as well without
    effects: Array | None  # [member, slot, output]: of the bag


def fit_teacher(
    training: TrainingSet, folds: Array, valid: Array, config: DistillingConfig, stages: Stages, progress: Progress
) -> TeacherOutputs:
    made_up, sources = made_up_rows(training, config.lessons)

    def answers(ensemble: Ensemble, weak: Array, task: str) -> dict[str, Array]:
        return {
            "made_up": ensemble.logits(made_up, task, progress),
            "valid": ensemble.logits(valid),
            "held_out": ensemble.held_out_logits(training),
            "weak": weak,
            "without_weak": np.array([_held_out_without(ensemble, training, group) for group in weak], np.float32),
        }

    def ask_bag() -> dict[str, Array]:
        bag = fit_bag(training, folds, config.bag, progress)
        weak = _weak_groups(bag.evidence(training), config.weak_evidence)
        return answers(bag, weak, "Asking the bag") | {"effects": bag.effects(training)}

    def ask_boosters() -> dict[str, Array]:
        return answers(fit_boosters(training, folds, config.boosters, progress), bag["weak"], "Asking the trees")

    bag = stages.arrays("bag", ask_bag)
    try:
        boosters = stages.arrays("boosters", ask_boosters) if config.boosters.members else bag
    except NoLightGBMError as error:
        progress.warning(f"The teacher has no boosted trees, which costs some accuracy. {error}")
        boosters = bag

    def blend(answer: str, share: float) -> Array:
        return share * bag[answer] + (1 - share) * boosters[answer]

    both = np.flatnonzero(np.isfinite(blend("held_out", 0.5)).all(1))
    loss, share = min((training.losses(blend("held_out", x)[both], both).mean(), x) for x in BAG_SHARES.tolist())

    # Many weak features may matter together, so the largest group goes that the teacher is not clearly worse without.
    useful = np.ones(training.values.shape[1], bool)
    for group, logits in zip(bag["weak"], blend("without_weak", share), strict=True):
        rises = training.losses(logits[both], both) - training.losses(blend("held_out", share)[both], both)
        standard_error = float(training.standard_error(rises, both))
        if rises.mean() <= min(GROUP_EVIDENCE * standard_error, GROUP_GAIN * loss):
            useful &= ~group
    return TeacherOutputs(made_up, sources, blend("made_up", share), blend("valid", share), useful, bag["effects"])


def _weak_groups(evidence: Array, thresholds: list[float]) -> Array:
    """`[group, feature]`: for each threshold, the features with less evidence. The best feature is in none."""
    return np.unique(evidence < np.minimum(thresholds, evidence.max())[:, None], axis=0)


def _held_out_without(ensemble: Ensemble, training: TrainingSet, features: Array) -> Array:
    """As `held_out_logits`, if the features of this mask took their values from other rows."""
    if not features.any():
        return ensemble.held_out_logits(training)
    random = training.random(SHUFFLES)
    donors = (training.values[training.drawn(len(training), random)] for _ in range(DRAWS))
    shuffled = (np.where(features, values, training.values) for values in donors)
    return np.asarray(np.mean([ensemble.held_out_logits(replace(training, values=values)) for values in shuffled], 0))
