"""ECD and ECS over many images."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd
import torch
from torch import Tensor

from voten.data.dataset import Rows
from voten.data.images.dataset import Images
from voten.progress import SILENT, Progress
from voten.structured.heatmaps import heatmaps
from voten.structured.measures import cosine_distance, cosine_similarity, runner_up
from voten.structured.network import ImageNetwork, images_at_once, to_pixels

Z_95 = 1.96


@dataclass(frozen=True)
class Estimate:
    mean: float
    low: float  # with `high`, a 95% confidence interval over the test images
    high: float
    used: int
    skipped: int
    empty: int  # heatmaps: ECD skips such an image, and ECS scores it 0


def estimate(
    network: ImageNetwork, images: Rows, methods: Sequence[str], progress: Progress = SILENT, task: str = ""
) -> dict[str, Estimate]:
    """A CNN's ECD or a recurrent network's ECS, by method."""
    assert isinstance(images, Images)
    terms: dict[str, list[Tensor]] = {method: [torch.empty(0)] for method in methods}
    for batch in images.batches(images_at_once(images.values.shape)):
        for method, found in (_distances if network.measure == "ecd" else _similarities)(network, batch, methods):
            terms[method].append(found)
        progress.update(task, min(len(images), int(batch.numbers[-1]) + 1), len(images))
    estimates = {}
    for method, parts in terms.items():
        every = pd.Series(torch.cat(parts).numpy())
        used = every.dropna() if network.measure == "ecd" else every.fillna(0.0)
        mean, margin = float(used.mean()), Z_95 * float(used.std()) / math.sqrt(max(1, len(used)))
        empty = int(every.isna().sum())
        estimates[method] = Estimate(mean, mean - margin, mean + margin, len(used), len(images) - len(used), empty)
    return estimates


def _distances(network: ImageNetwork, images: Images, methods: Sequence[str]) -> Iterator[tuple[str, Tensor]]:
    """For the images with evidence for both the true class and the runner-up."""
    logits = network.logits(images.values)
    classes = torch.stack([images.labels, runner_up(logits, images.labels)], 1)
    if (both := (logits.gather(1, classes) > 0).all(1)).any():
        for method in methods:
            yield (
                method,
                cosine_distance(*heatmaps(network, to_pixels(images.values[both]), method, *classes[both].T)),
            )


def _similarities(network: ImageNetwork, images: Images, methods: Sequence[str]) -> Iterator[tuple[str, Tensor]]:
    for method in methods:
        [relevance] = heatmaps(network, to_pixels(images.values), method, images.labels)
        yield method, cosine_similarity(relevance, images.majority)
