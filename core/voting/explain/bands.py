"""How far a feature's effect might be from the truth, judged by a bag of networks that each left out a fold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from voten.metrics import Array
from voten.voting.knots import FeatureKnots
from voten.voting.network import Layer, Table

REACH = 2.0  # of a band to either side, in standard errors


@dataclass(frozen=True)
class Bands:
    layer: Layer  # from each feature to the bag's mean effect on each output, and then to their standard errors

    @classmethod
    def of(cls, effects: Tensor, folds: int, basis: FeatureKnots, features: list[str], outputs: list[str]) -> Self:
        """From the members' centred effects `[member, slot, output]`.

        Members share most of their rows, so they differ less than models of fresh rows would: hence the jackknife.
        """
        errors = effects.std(0) * (folds - 1) / folds**0.5
        targets = [f"{part}:{output}" for part in ("mean", "error") for output in outputs]
        table = Table(torch.hstack([effects.mean(0), errors]), torch.ones(len(features), len(targets)))
        return cls(Layer(basis, table, voters=features, targets=targets))

    def covers(self, feature: str) -> bool:
        return feature in self.layer.voters

    def margin(self, feature: str, values: Array, effect: Array) -> Array:
        """`[point, output]`: half the band's width, around a model's `effect` at these values `[point, 1]`.

        Where the model departs from the bag, that counts as error too.
        """
        voter = self.layer.one_voter(self.layer.voters.index(feature))
        means, errors = np.hsplit(voter(torch.from_numpy(values).float()).numpy(), 2)
        return np.asarray(REACH * np.hypot(errors, effect - means))
