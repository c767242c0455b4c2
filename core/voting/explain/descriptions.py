"""A concept's effect on the outcome in a few words, which are checked against the whole model."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import torch
from torch import Tensor

from voten.data.encoding import Encoding, Feature
from voten.errors import listed
from voten.voting.explain.paths import correlation
from voten.voting.explain.relevance import across_classes
from voten.voting.network import VotingNetwork

CANDIDATE_FEATURES, COMMON_LEVELS = 4, 12
LEAST_ROWS = 0.02  # of all must meet a description, and as many must not
LEAST_FIT = 0.4  # of the variance of the concept's push must be explained by whether a row meets it
SECOND_CONDITION = 0.05  # more of that must be gained by a second condition
RAISING = 0.02  # of two opposite descriptions that fit about alike, the one that raises the outcome is told
CONSISTENT = 0.9  # of the rows that meet it must be pushed its way: by the concept, and by each feature named
CHECKED = 6  # of the best fitting descriptions are checked


@dataclass(frozen=True)
class Condition:
    feature: int
    words: str
    holds: Tensor  # [row]


def true_description(
    network: VotingNetwork, encoding: Encoding, rows: Tensor, push: Tensor, output: int, heard: list[int]
) -> str:
    """`push` `[row]` is what the concept adds to this output's score. `heard` are its loud features, loudest first."""
    singles = [
        x for feature in heard[:CANDIDATE_FEATURES] for x in _conditions(feature, encoding.features[feature], rows)
    ]
    candidates = [(x,) for x in singles] + [(x, y) for x, y in combinations(singles, 2) if x.feature != y.feature]
    fits = []
    for conditions in candidates:
        holds = torch.stack([x.holds for x in conditions]).all(0)
        if LEAST_ROWS <= holds.double().mean() <= 1 - LEAST_ROWS:
            agreement = float(correlation(holds, push))
            sign, fit = math.copysign(1, agreement), agreement**2
            if fit >= LEAST_FIT and (sign * push[holds] > 0).double().mean() >= CONSISTENT:
                fits.append((fit - SECOND_CONDITION * len(conditions) + RAISING * sign, sign, conditions, holds))
    for _, sign, conditions, holds in sorted(fits, key=lambda x: -x[0])[:CHECKED]:
        if all(_pushes(network, rows, holds, x, output, sign) for x in conditions):
            outcome = encoding.outcome_level(output if len(encoding.outputs) > 1 else 1)
            return f"{' and '.join(x.words for x in conditions)}: {'raises' if sign > 0 else 'lowers'} {outcome}"
    return f"combines {listed([encoding.names[feature] for feature in heard], most=4)}" if heard else "constant"


def _conditions(number: int, feature: Feature, rows: Tensor) -> Iterator[Condition]:
    column, name = rows[:, number], feature.name
    if feature.missing:
        yield Condition(number, f"missing {name}", column.isnan())
    if feature.kind == "categorical":
        for level in torch.tensor(feature.counts).argsort(descending=True, stable=True)[:COMMON_LEVELS].tolist():
            yield Condition(number, f"{name} = {feature.levels[level]}", column == level)
            if len(feature.levels) > 2:
                yield Condition(number, f"{name} ≠ {feature.levels[level]}", column != level)
    for code in feature.codes:
        yield Condition(number, feature.statement(code), column == float(code))
    column = torch.from_numpy(feature.on_curve(column.numpy()))
    if feature.kind == "numeric" and column.isfinite().any():
        for tail in (0.5, 0.25, 0.1):
            low, high = column[column.isfinite()].quantile(column.new_tensor([tail, 1 - tail]))
            yield Condition(number, f"high {name}", column > high)
            yield Condition(number, f"low {name}", column < low)


def _pushes(
    network: VotingNetwork, rows: Tensor, holds: Tensor, condition: Condition, output: int, sign: float
) -> bool:
    """Whether the model's score moves back when rows that meet a description stop meeting this part of it.

    Direct votes and other concepts may undo what one concept does, and a reader would then be misled.
    """
    meeting, others = rows[holds], rows[~condition.holds, condition.feature]
    changed = meeting.clone()
    changed[:, condition.feature] = others[torch.arange(len(meeting)) * len(others) // len(meeting)]
    fall = across_classes(network.logits(meeting) - network.logits(changed))[:, output]
    return bool((sign * fall > 0).double().mean() >= CONSISTENT)
