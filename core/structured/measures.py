"""Numbers that judge heatmaps. Each function gives one per image.

Shape:
    heatmaps and pixels: `[image, channel, height, width]`; classes: `[image]`
"""

import pandas as pd
import torch
from torch import Tensor

from voten.structured.network import ImageNetwork

EVEN_SPREAD = (2 / 3) ** 0.5  # the cosine similarity of relevance that is the same on all three tiles


def runner_up(logits: Tensor, classes: Tensor) -> Tensor:
    """The best class other than `classes`."""
    return logits.scatter(1, classes[:, None], -torch.inf).argmax(1)


def cosine(left: Tensor, right: Tensor) -> Tensor:
    """NaN where either is empty. Double precision, because squared gradients can be tiny."""
    left, right = left.flatten(1).double(), right.flatten(1).double()
    return torch.as_tensor((left * right).sum(1) / left.norm(dim=1) / right.norm(dim=1))


def cosine_distance(first: Tensor, second: Tensor) -> Tensor:
    """The term of ECD: how much two classes' heatmaps differ. NaN where either is empty."""
    return (1 - cosine(first, second)).clamp(min=0)


def by_column(heatmaps: Tensor, parts: int) -> Tensor:
    """The relevance `[image, part]` in each of `parts` equal strips, from left to right."""
    return torch.unflatten(heatmaps.double().sum((1, 2)), 1, (parts, -1)).sum(2)


def cosine_similarity(heatmaps: Tensor, majority: Tensor) -> Tensor:
    """The term of ECS: how well relevance keeps to the tiles `majority` `[image, tile]`. NaN where it is empty."""
    return cosine(by_column(heatmaps, majority.shape[1]), majority)


def positive_share(heatmaps: Tensor, right: Tensor) -> Tensor:
    """Of the positive relevance, in the columns `right` `[image, width]`. NaN where there is none."""
    columns = heatmaps.double().sum(1).clamp(min=0).sum(1)
    return (columns * right).sum(1) / columns.sum(1)


@torch.no_grad()
def flipping_falls(
    network: ImageNetwork, pixels: Tensor, classes: Tensor, heatmaps: Tensor, neutral: Tensor, shares: list[float]
) -> Tensor:
    """`[image, share]`: how far the logit falls when that share of pixels, most relevant first, turns `neutral`."""
    relevance = heatmaps.sum(1, keepdim=True)
    rank = relevance.flatten(1).argsort(dim=1, descending=True, stable=True).argsort(1).view_as(relevance)
    logits = [network(torch.where(rank < round(share * rank[0].numel()), neutral, pixels)) for share in [0, *shares]]
    scores = torch.cat([part.gather(1, classes[:, None]) for part in logits], 1)
    return scores[:, :1] - scores[:, 1:]


def rank_correlation(first: Tensor, second: Tensor) -> Tensor:
    """Spearman's, over pixels. NaN where either heatmap is the same everywhere."""
    ranks = [torch.tensor(pd.DataFrame(x.sum(1).flatten(1).numpy()).rank(axis=1).to_numpy()) for x in (first, second)]
    return cosine(*(rank - rank.mean(1, keepdim=True) for rank in ranks))
