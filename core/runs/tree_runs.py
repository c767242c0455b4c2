"""The run of a tree or a forest, and LightGBM's."""

from dataclasses import dataclass
from typing import Any

from voten.baselines.boosting import Boosted
from voten.baselines.trees import Trees
from voten.data.encoding import Encoding
from voten.runs.arrays import from_bytes, to_bytes
from voten.runs.base import TableRun
from voten.runs.stored import Files, StoredRun


@dataclass(frozen=True)
class TreesRun(TableRun):
    @classmethod
    def read_model(cls, stored: StoredRun, encoding: Encoding) -> dict[str, Any]:
        return {"network": stored.read("weights.safetensors", lambda content: Trees(**from_bytes(content)["trees"]))}

    def model_files(self) -> Files:
        return {"weights.safetensors": to_bytes({"trees": vars(self.network)})}

    @property
    def size(self) -> str:
        return f"{self.metrics['parameters']:,} nodes and leaves"


@dataclass(frozen=True)
class BoostedRun(TreesRun):
    network: Boosted

    @classmethod
    def read_model(cls, stored: StoredRun, encoding: Encoding) -> dict[str, Any]:
        return {"network": Boosted(stored.read("lightgbm.txt", bytes.decode).replace("\r\n", "\n"))}

    def model_files(self) -> Files:
        return {"lightgbm.txt": self.network.text.encode()}
