"""The training rows, in the form that the bag, the boosters and the student all learn from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import torch

from voten.config.distilling import LearnerConfig
from voten.data.dataset import Rows
from voten.data.encoding import Encoding
from voten.data.splitting import folds, repeats
from voten.voting.knots import FeatureKnots
from voten.voting.learn.fused.curves import Array, FeatureCurves, feature_curves
from voten.voting.learn.fused.kernels import IDENTITY, LOGISTIC, SOFTMAX, Examples
from voten.voting.learn.fused.links import losses

LINKS = {"regression": IDENTITY, "binary": LOGISTIC, "multiclass": SOFTMAX}
FOLDS, BAG, BOOSTERS, MADE_UP, STUDENT, SHUFFLES = range(6)  # streams of random numbers


@dataclass(frozen=True)
class Course:
    """A quantity is learned as `(label − centre) / scale`, so labels and logits here are in those units."""

    encoding: Encoding
    values: Array  # [row, feature]
    labels: Array  # [row]
    targets: Array  # [row, output]
    weights: Array  # [row], of mean 1
    prior: Array  # [output]: the logits of a model that knows no feature
    centre: float
    scale: float
    seed: int
    device: torch.device

    @classmethod
    def of(cls, rows: Rows, encoding: Encoding, seed: int, device: torch.device) -> Self:
        objective = encoding.objective
        centre, scale = objective.standardisation(rows.labels)
        labels = rows.labels if encoding.classes else (rows.labels.double() - centre) / scale
        weights = np.ones(len(rows), np.float32) if rows.weights is None else rows.weights.numpy()
        return cls(
            encoding=encoding,
            values=rows.values.contiguous().numpy(),
            labels=labels.numpy(),
            targets=objective.targets(labels)[:, -len(encoding.outputs) :].float().contiguous().numpy(),
            weights=weights / weights.mean(),
            prior=objective.prior(rows.labels, rows.weights).numpy(),
            centre=centre,
            scale=scale,
            seed=seed,
            device=device,
        )

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def link(self) -> int:
        return LINKS[self.encoding.task]

    def with_features(self, kept: Array) -> Self:
        """`kept` is a mask."""
        names = [name for name, stays in zip(self.encoding.names, kept, strict=True) if stays]
        return replace(self, encoding=self.encoding.keep(names), values=self.values.compress(kept, axis=1))

    def random(self, *stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, *stream])

    def losses(self, logits: Array, rows: Array) -> Array:
        """The weighted losses of `logits`, which are for the training rows of these numbers."""
        return np.asarray(losses(self.link, logits, self.targets[rows]) * self.weights[rows])

    def guessing_loss(self) -> float:
        return float(self.losses(np.tile(self.prior, (len(self), 1)), np.arange(len(self))).mean())

    def folds(self, count: int, groups: Array | None) -> Array:
        """Each row's fold. A group stays whole. So do equal rows if most have a twin: they then stand for weights."""
        if groups is None:
            keys = pd.util.hash_pandas_object(pd.DataFrame(self.values).assign(label=self.labels), index=False)
            groups = repeats(keys) if keys.duplicated(keep=False).mean() > 0.5 else np.arange(len(self))
        return folds(self.labels, groups, count, self.random(FOLDS))

    def basis(self, config: LearnerConfig) -> tuple[FeatureKnots, FeatureCurves, Examples]:
        """Knots for the features, their curves, and the training rows placed among them."""
        values, levels = torch.from_numpy(self.values), self.encoding.level_counts
        basis = FeatureKnots.fit(values, levels, config.feature_knots, config.exact_values)
        placed = place(basis, self.values)
        return basis, feature_curves(basis, placed), Examples(placed, self.targets, self.weights, self.link)


def place(basis: FeatureKnots, values: Array) -> Array:
    return basis.place(torch.from_numpy(values)).numpy()
