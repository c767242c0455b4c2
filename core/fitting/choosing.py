"""Choosing among trained networks, by their logits for the validation rows."""

import math

from torch import Tensor

from voten.config.schema import ModelConfig
from voten.data.dataset import Rows
from voten.objectives import Objective


class Judge:
    def __init__(self, objective: Objective, valid: Rows, config: ModelConfig) -> None:
        self.objective, self.labels = objective, valid.labels
        self.margin, self.certainty = config.margin, config.certainty

    def error(self, logits: Tensor) -> float:
        return self.objective.error(logits, self.labels)

    def is_behind(self, logits: Tensor, rival: Tensor) -> bool:
        """Whether the error is over the margin above the rival's, and the rows are enough to be sure of a gap."""
        own, theirs = (self.objective.losses(x.double(), self.labels) for x in (logits, rival))
        standard_error = float((own - theirs).std()) / math.sqrt(len(own))
        sure = float((own - theirs).mean()) > self.certainty * standard_error
        return sure and self.error(logits) > (1 + self.margin) * self.error(rival)
