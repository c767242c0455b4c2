"""Single-sighted prediction: what the network concludes from one node alone."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from voten.additive.model import across_classes
from voten.data.dataset import Rows
from voten.metrics import auc
from voten.progress import SILENT, Progress
from voten.voting.explain.nodes import Fitted, Node
from voten.voting.explain.paths import correlation
from voten.voting.explain.relevance import at_mean_votes
from voten.voting.network import VotingNetwork


def single_sighted(network: VotingNetwork, depth: int, node: int) -> Callable[[Tensor], Tensor]:
    """The outputs' scores `[row, output]` as a function of this node's value `[row, 1]`.

    Every other node of its layer casts its mean votes, and later layers run as usual.
    """
    layer = network.layers[depth]
    voter, others = layer.one_voter(node), at_mean_votes(layer) - layer.mean[node]

    @torch.no_grad()
    def function(values: Tensor) -> Tensor:
        values = values[:, 0]
        # Each distinct value is worked out once, which is quicker and keeps ties exact.
        distinct, back = values.nan_to_num(0.0, torch.inf, -torch.inf).unique(return_inverse=True)
        distinct, back = F.pad(distinct, (0, 1), value=torch.nan), back.masked_fill(values.isnan(), -1)
        logits = torch.cat([network(others + voter(x[:, None]), start=depth + 1) for x in network.batches(distinct)])
        return across_classes(logits)[back]

    return function


def strengths(scores: Tensor, truth: Tensor, positive: Tensor) -> tuple[Tensor, Tensor]:
    """`max(AUC, 1 − AUC)` for the `positive` rows, and the absolute correlation with `truth`, column by column.

    All three are `[row, output]`. Rows whose score is not finite are left out; with no rows the strength is NaN.
    """
    usable = scores.isfinite().all(1)
    scores, truth, positive = scores[usable], truth[usable], positive[usable]
    columns = zip(scores.T.contiguous().numpy(), positive.T.contiguous().numpy(), strict=True)
    areas = torch.tensor([auc(values, positive) for values, positive in columns], dtype=torch.float64)
    return torch.maximum(areas, 1 - areas), correlation(scores, truth).abs().masked_fill(areas.isnan(), torch.nan)


def node_strengths(run: Fitted, nodes: list[Node], rows: Rows, progress: Progress = SILENT) -> dict[Node, Tensor]:
    """Strongest first, `[measure, output]` for each node: its strength and correlation, and then its raw value's."""
    encoding, values, measured = run.encoding, run.network.nodes(rows.values), {}
    truth = torch.from_numpy(encoding.objective.targets(rows.labels))[:, -len(encoding.outputs) :]
    positive = truth == 1 if encoding.classes else truth > truth.median()
    for depth, node in nodes:
        column = values[depth][:, [node]]
        unordered = not depth and encoding.features[node].kind == "categorical"
        raw = (column * torch.nan if unordered else column).expand_as(truth)
        alone = single_sighted(run.network, depth, node)(column)
        measured[depth, node] = torch.stack([*strengths(alone, truth, positive), *strengths(raw, truth, positive)])
        progress.update("Single-sighted prediction", len(measured), len(nodes))
    return dict(sorted(measured.items(), key=lambda item: -float(item[1][0].nan_to_num(0.5).mean())))
