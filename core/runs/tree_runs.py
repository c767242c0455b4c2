"""The run of a tree or a forest, and LightGBM's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from voten.additive.model import class_weights
from voten.baselines.boosting import Boosted
from voten.baselines.trees import Trees
from voten.data.encoding import Encoding
from voten.errors import VotenError
from voten.explaining.attribution import Attribution, Explainer, Rule
from voten.metrics import Array
from voten.progress import SILENT, Progress
from voten.runs.arrays import from_bytes, to_bytes
from voten.runs.base import TableRun
from voten.runs.files import Files
from voten.runs.stored import StoredRun


@dataclass(frozen=True)
class TreesRun(TableRun):
    @classmethod
    def read_model(cls, stored: StoredRun, encoding: Encoding) -> dict[str, Any]:
        return {"model": stored.read("weights.safetensors", lambda content: Trees(**from_bytes(content)["trees"]))}

    def model_files(self) -> Files:
        return {"weights.safetensors": to_bytes({"trees": vars(self.model)})}

    @property
    def size(self) -> str:
        return f"{self.metrics['parameters']:,} nodes and leaves"


@dataclass(frozen=True)
class BoostedRun(TreesRun):
    model: Boosted

    @classmethod
    def read_model(cls, stored: StoredRun, encoding: Encoding) -> dict[str, Any]:
        return {"model": Boosted(stored.read("lightgbm.txt", bytes.decode).replace("\r\n", "\n"))}

    def model_files(self) -> Files:
        return {"lightgbm.txt": self.model.text.encode()}

    def explainer(self, rule: Rule = Rule(), progress: Progress = SILENT) -> Explainer:
        if rule.name in ("paper", "exact") or rule.background:
            raise VotenError("That needs a voting network. For LightGBM, leave out --rule and --background.")
        progress.notice("For LightGBM, relevance is its TreeSHAP values.")
        return TreeShap(self.model)


class TreeShap:
    """LightGBM's own Shapley values, of the same score."""

    rule, batch_rows = "treeshap", 64

    def __init__(self, model: Boosted) -> None:
        self.model = model

    def __call__(self, values: Array, classes: Array) -> Attribution:
        parts = self.model.contributions(values)
        parts = np.einsum("ro,rof->rf", class_weights(classes, parts.shape[1]), parts)
        return Attribution(parts[:, :-1], parts[:, -1], parts.sum(1))
