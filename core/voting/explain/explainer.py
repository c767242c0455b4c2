"""One relevance rule, applied to a stream of rows."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from voten.baselines.boosting import Boosted
from voten.data.dataset import Rows
from voten.memory import reuse_freed_memory
from voten.metrics import class_logits
from voten.progress import Progress
from voten.runs.rows import Selection, TableRun, selected_rows
from voten.voting.explain.relevance import Relevance, class_weights, paper, sensitivity
from voten.voting.explain.shapley import PERMUTATIONS, shapley
from voten.voting.explain.stable import stable
from voten.voting.network import VotingNetwork

# paper and shapley hold every vote at once, and TreeSHAP is slow.
BATCH_ROWS = {"stable": 4096, "sa": 4096, "paper": 256, "shapley": 256, "treeshap": 64}


class Explainer:
    def __init__(
        self, network: VotingNetwork, rule: str, permutations: int = PERMUTATIONS, *, halfway: bool = True
    ) -> None:
        reuse_freed_memory()
        # The rules that divide by small differences need double precision.
        self.network = network.in_double() if rule in ("stable", "paper") else network
        self.rule, self.permutations, self.halfway = rule, permutations, halfway

    def __call__(self, values: Tensor, classes: Tensor) -> Relevance:
        values = values.to(self.network.layers[0].constant)
        if self.rule == "shapley":
            return shapley(self.network, values, classes, self.permutations)
        if self.rule == "stable":
            return stable(self.network, values, classes, halfway=self.halfway)
        return {"paper": paper, "sa": sensitivity}[self.rule](self.network, values, classes)


class TreeShap:
    """LightGBM's own Shapley values, of the same score."""

    rule = "treeshap"

    def __init__(self, model: Boosted) -> None:
        self.model = model

    def __call__(self, values: Tensor, classes: Tensor) -> Relevance:
        parts = self.model.contributions(values)
        parts = torch.einsum("ro,rof->rf", class_weights(classes, parts.shape[1]).to(parts), parts)
        return Relevance(parts[:, :-1], parts[:, -1], parts.sum(1))


@dataclass(frozen=True)
class Explained:
    rows: Rows
    classes: Tensor
    relevance: Relevance


def classes_to_explain(run: TableRun, rows: Rows, label: str | None) -> Tensor:
    """The class that the user named, or else each row's predicted one."""
    if label is not None:
        return torch.full((len(rows),), run.encoding.class_number(label))
    if run.encoding.task == "regression":
        return torch.ones(len(rows), dtype=torch.int64)
    return class_logits(run.network.logits(rows.values)).argmax(1)


def explain_rows(
    run: TableRun, selection: Selection, explainer: Explainer | TreeShap, progress: Progress
) -> Iterator[Explained]:
    """A batch at a time, so that memory does not grow with the rows."""
    size, done, task = BATCH_ROWS[explainer.rule], 0, f"Explaining ({explainer.rule})"
    for chunk in selected_rows(run, selection, progress):
        for rows in chunk.batches(size):
            classes = classes_to_explain(run, rows, selection.label)
            yield Explained(rows, classes, explainer(rows.values, classes))
            done += len(rows)
            progress.update(task, done, None if selection.file else len(chunk), f"{done:,} rows")
    progress.update(task, done, done, f"{done:,} rows")
