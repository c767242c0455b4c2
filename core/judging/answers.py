"""A model's answers beside the labels, and all that can be measured from those two."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from voten.judging.bootstrap import DRAWS, Ranges, bootstrap
from voten.judging.thresholds import by_threshold, decided, event_chances, ks, rates
from voten.metrics import Array
from voten.objectives import Classes, Objective, Quantile
from voten.progress import SILENT, Progress

CALIBRATION_BINS, LEAST_BIN_ROWS = 10, 20


@dataclass(frozen=True)
class Answers:
    objective: Objective
    classes: list[str]
    logits: Tensor
    labels: Tensor
    threshold: float | None = None
    offset: float = 0.0  # that a quantity's labels and predictions both lack

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Tensor) -> Self:
        return replace(self, logits=self.logits[rows], labels=self.labels[rows])

    @property
    def decisions(self) -> Tensor:
        return decided(self.logits, self.classes, self.threshold)

    @property
    def event_threshold(self) -> float:
        """The one that is in force, also where none was asked for."""
        return 0.5 if self.threshold is None else self.threshold

    @property
    def events(self) -> Array:
        return (self.labels == 1).numpy()

    def scores(self) -> dict[str, float]:
        """The objective's own. The accuracy is that at the threshold."""
        scores = self.objective.scores(self.logits, self.labels)
        if self.threshold is not None:
            scores["accuracy"] = float((self.decisions == self.labels).double().mean())
        return scores

    def event_scores(self) -> dict[str, float]:
        """Those that only two classes have."""
        if len(self.classes) != 2:
            return {}
        return {"ks": ks(event_chances(self.logits), self.events), **rates(self.decisions.bool().numpy(), self.events)}

    def ranges(self, progress: Progress = SILENT, draws: int = DRAWS) -> Ranges:
        def every_score(rows: Tensor) -> dict[str, float]:
            some = self[rows]
            return some.scores() | some.event_scores()

        return bootstrap(every_score, len(self), self.logits.shape[1], progress, draws)

    def confusion(self) -> list[list[int]]:
        """`[true class][predicted class]`."""
        return (
            self.objective.confusion(self.decisions, self.labels).tolist()
            if isinstance(self.objective, Classes)
            else []
        )

    def thresholds(self) -> list[dict[str, float]]:
        if len(self.classes) != 2:
            return []
        return by_threshold(event_chances(self.logits), self.events, self.event_threshold)

    def balance(self) -> dict[str, Any]:
        """The mean prediction, and what the labels show in its place."""
        predicted, happened = self._claims()
        if isinstance(self.objective, Quantile):
            observed = predicted.mean() + np.quantile(happened - predicted, self.objective.level)
        else:
            observed = happened.mean()
        return {
            "rows": len(self),
            "predicted": float(predicted.mean()) + self.offset,
            "observed": float(observed) + self.offset,
        }

    def calibration(self) -> list[dict[str, Any]]:
        """The balance in each tenth of the rows, by their predictions. Equal predictions stay together."""
        count = max(1, min(CALIBRATION_BINS, len(self) // LEAST_BIN_ROWS))
        bins = ((pd.Series(self._claims()[0]).rank().to_numpy() - 1) * count // len(self)).astype(int)
        return [self[torch.from_numpy(bins == number)].balance() for number in np.unique(bins)]

    def _claims(self) -> tuple[Array, Array]:
        """Of the event, or of the quantity. With more classes, of the predicted class being right."""
        predicted, happened = self.objective.link(self.logits), self.objective.targets(self.labels)
        column = predicted.argmax(1) if len(self.classes) > 2 else torch.full((len(self),), predicted.shape[1] - 1)
        return predicted.gather(1, column[:, None])[:, 0].numpy(), happened.gather(1, column[:, None])[:, 0].numpy()
