"""The teacher: a blend of a bag of networks and of boosted trees. Only its answers are kept."""

from dataclasses import dataclass

import numpy as np

from voten.config.distilling import DistillingConfig
from voten.fitting.bag import fit_bag
from voten.fitting.boosters import fit_boosters
from voten.fitting.course import Course
from voten.fitting.ensemble import Ensemble
from voten.fitting.made_up import made_up_rows
from voten.fitting.stages import Stages
from voten.progress import Progress
from voten.voting.learn.fused.curves import Array

BAG_SHARES = np.linspace(0.1, 0.9, 9)  # in the blend. Neither part goes: held-out rows underrate what both add


@dataclass(frozen=True)
class Teaching:
    made_up: Array  # [row, feature]
    sources: Array  # [row]: the training row that each made-up row came from
    logits: Array  # [row, output]: for the made-up rows
    valid_logits: Array  # for the validation rows, which no part of the teacher has learned from or stopped on
    loss: float  # of a single network and a single booster together, on training rows that both held out
    evidence: Array  # [feature]: as `Bag.evidence`


def teach(
    course: Course, folds: Array, valid: Array, config: DistillingConfig, stages: Stages, progress: Progress
) -> Teaching:
    made_up, sources = made_up_rows(course, config.lessons)

    def answers(ensemble: Ensemble, task: str) -> dict[str, Array]:
        return {
            "made_up": ensemble.logits(made_up, task, progress),
            "valid": ensemble.logits(valid),
            "held_out": ensemble.held_out_logits(course),
        }

    def ask_bag() -> dict[str, Array]:
        bag = fit_bag(course, folds, config.bag, progress)
        return answers(bag, "Asking the bag") | {"evidence": bag.evidence(course)}

    def ask_boosters() -> dict[str, Array]:
        return answers(fit_boosters(course, folds, config.boosters, progress), "Asking the trees")

    bag = stages.arrays("bag", ask_bag)
    boosters = stages.arrays("boosters", ask_boosters) if config.boosters.members else bag

    def blend(rows: str, share: float) -> Array:
        return share * bag[rows] + (1 - share) * boosters[rows]

    both = np.flatnonzero(np.isfinite(blend("held_out", 0.5)).all(1))
    loss, share = min((course.loss(blend("held_out", share)[both], both), share) for share in BAG_SHARES.tolist())
    return Teaching(made_up, sources, blend("made_up", share), blend("valid", share), loss, bag["evidence"])
