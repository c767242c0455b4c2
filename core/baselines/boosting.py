"""LightGBM, run in a process of its own: on macOS, its OpenMP runtime and torch's crash when they meet."""

import pickle
import subprocess
import sys
import weakref
from collections.abc import Callable
from typing import Any, Self

import torch
from torch import Tensor

from voten.config.schema import BoostingConfig
from voten.data.dataset import Dataset
from voten.errors import VotenError
from voten.progress import Progress


class Boosted:
    """A LightGBM model, given as its text."""

    def __init__(self, text: str = "") -> None:
        self.text = text
        self._worker: subprocess.Popen[bytes] | None = None

    @classmethod
    def fit(cls, data: Dataset, config: BoostingConfig, seed: int, progress: Progress) -> Self:
        settings = {
            "objective": data.encoding.task,
            "num_class": len(data.encoding.outputs),
            "num_leaves": config.leaves,
            "learning_rate": config.learning_rate,
            "lambda_l2": config.l2,
            "feature_fraction": config.feature_share,
            "min_data_in_leaf": config.least_leaf_rows,
            "early_stopping_round": config.patience,
            "seed": seed % 2**31,
        }
        splits = [
            [x if x is None else x.numpy() for x in (rows.values, rows.labels, rows.weights)]
            for rows in (data.splits["train"], data.splits["valid"])
        ]
        categorical = [number for number, x in enumerate(data.encoding.features) if x.kind == "categorical"]

        def tell(done: int) -> None:
            progress.update("Boosting", done, config.rounds, f"round {done}")

        model = cls()
        model.text = model._ask("fit", settings, config.rounds, splits, categorical, tell=tell)
        return model

    @property
    def size(self) -> int:
        """Nodes and leaves."""
        return sum(
            2 * int(x.removeprefix("num_leaves=")) - 1 for x in self.text.splitlines() if x.startswith("num_leaves=")
        )

    def logits(self, values: Tensor) -> Tensor:
        return torch.tensor(self._ask("predict", values.numpy(), False)).view(len(values), -1)

    def contributions(self, values: Tensor) -> Tensor:
        """TreeSHAP: `[row, output, feature + 1]`, with the base value last."""
        return torch.tensor(self._ask("predict", values.numpy(), True)).view(len(values), -1, values.shape[1] + 1)

    def _ask(self, *request: Any, tell: Callable[[int], None] = lambda done: None) -> Any:
        requests = [request]
        if self._worker is None:
            command = [sys.executable, "-P", "-m", "voten.baselines.boosting_worker", str(torch.get_num_threads())]
            self._worker = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            weakref.finalize(self, _stop, self._worker)
            if self.text:
                requests.insert(0, ("load", self.text))
        assert self._worker.stdin
        assert self._worker.stdout
        try:
            for message in requests:
                pickle.dump(message, self._worker.stdin)
                self._worker.stdin.flush()
                while (reply := pickle.load(self._worker.stdout))[0] == "progress":
                    tell(reply[1])
                if reply[0] == "error":
                    raise VotenError(f"LightGBM says: {reply[1]}")
        except (EOFError, BrokenPipeError) as error:
            raise VotenError("LightGBM stopped without a result. It may have run out of memory.") from error
        return reply[1]


def _stop(worker: "subprocess.Popen[bytes]") -> None:
    worker.kill()
    worker.communicate()
