"""A concept's effect on the outcome in a few words, which are checked against the whole model."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import torch
from torch import Tensor

from voten.additive.model import across_classes
from voten.data.encoding import Encoding, Feature
from voten.errors import listed
from voten.voting.network import VotingNetwork

CANDIDATE_FEATURES, COMMON_LEVELS = 4, 12
LEAST_ROWS = 0.02  # of all must meet a description, and as many must not
LEAST_FIT = 0.4  # of the variance of the concept's push must be explained by whether a row meets it
SECOND_CONDITION = 0.05  # more of that must be gained by a second condition
RAISING = 0.02  # of two opposite descriptions that fit about alike, the one that raises the outcome is told
CONSISTENT = 0.9  # of the rows that meet it must be pushed its way: by the concept, and by each feature named
CHECKED = 6  # of the best fitting descriptions are checked


@dataclass(frozen=True, eq=False)
class Condition:
    feature: int
    words: str
    holds: Tensor  # [row]


class Describer:
    """Finds the words among conditions on these rows."""

    def __init__(self, network: VotingNetwork, encoding: Encoding, rows: Tensor) -> None:
        self.network, self.encoding, self.rows = network, encoding, rows
        self.conditions = cache(lambda feature: list(_conditions(feature, encoding.features[feature], rows)))
        self.moves = cache(self._moves)  # many concepts fit the same words

    def __call__(self, push: Tensor, output: int, features: list[int]) -> str:
        """`push` `[row]` is what a concept adds to this output's score. Its strong `features` come in order."""
        singles = [x for feature in features[:CANDIDATE_FEATURES] for x in self.conditions(feature)]
        for sign, conditions in _best_fitting(singles, push.double()) if singles else []:
            shares = (self.moves(conditions, x)[int(sign < 0), output] for x in conditions)
            if all(share >= CONSISTENT for share in shares):
                outcome = self.encoding.outcome_level(output if len(self.encoding.outputs) > 1 else 1)
                return f"{' and '.join(x.words for x in conditions)}: {'raises' if sign > 0 else 'lowers'} {outcome}"
        return combination(self.encoding, features)

    def _moves(self, conditions: tuple[Condition, ...], part: Condition) -> Tensor:
        """`[2, output]`: in what share of the rows that meet them the score falls, and rises, once `part` fails.

        Direct votes and other concepts may undo what one concept does, and a reader would then be misled.
        """
        holds = torch.stack([x.holds for x in conditions]).all(0)
        changed, others = self.rows[holds], self.rows[~part.holds, part.feature]
        changed[:, part.feature] = others[torch.arange(len(changed)) * len(others) // len(changed)]
        fall = across_classes(self._logits[holds] - self.network.infer(changed))
        return torch.stack([fall > 0, fall < 0]).double().mean(1)

    @cached_property
    def _logits(self) -> Tensor:
        return self.network.infer(self.rows)


def combination(encoding: Encoding, features: list[int]) -> str:
    return f"combines {listed([encoding.names[x] for x in features], most=4)}" if features else "constant"


def _best_fitting(singles: list[Condition], push: Tensor) -> list[tuple[float, tuple[Condition, ...]]]:
    """The descriptions of one or two conditions that are worth checking, each with the sign of the push."""
    holds, features = torch.stack([x.holds for x in singles]).double(), torch.tensor([x.feature for x in singles])
    pairs = (features[:, None] != features).triu().nonzero()
    first, second = torch.cat([torch.arange(len(singles))[:, None].expand(-1, 2), pairs]).T

    def mean_where_met(values: Tensor) -> Tensor:
        """For each description: the mean over all rows, counting 0 for those that do not meet it."""
        return ((holds * values) @ holds.T)[first, second] / len(values)

    share, covariance = mean_where_met(torch.ones_like(push)), mean_where_met(push - push.mean())
    sign, fit = covariance.sign(), covariance.square() / (share * (1 - share) * push.var(correction=0))
    pushed = torch.where(sign > 0, mean_where_met(push > 0), mean_where_met(push < 0)) / share
    fitting = (share >= LEAST_ROWS) & (share <= 1 - LEAST_ROWS) & (fit >= LEAST_FIT) & (pushed >= CONSISTENT)
    merit = torch.where(fitting, fit - SECOND_CONDITION * (first != second) + RAISING * sign, -torch.inf)
    best = [x for x in merit.argsort(descending=True, stable=True)[:CHECKED] if fitting[x]]
    return [(float(sign[x]), tuple(dict.fromkeys([singles[first[x]], singles[second[x]]]))) for x in best]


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
