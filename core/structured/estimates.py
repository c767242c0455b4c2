"""Measures of heatmaps over many images."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass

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

    @classmethod
    def of(cls, terms: Tensor, total: int, if_empty: float | None = None) -> "Estimate":
        """From `total` images' terms, where they have one. NaN is an empty heatmap, which scores `if_empty`."""
        every = pd.Series(terms.numpy())
        used = every.dropna() if if_empty is None else every.fillna(if_empty)
        mean, margin = float(used.mean()), Z_95 * float(used.std()) / math.sqrt(max(1, len(used)))
        return cls(mean, mean - margin, mean + margin, len(used), total - len(used), int(every.isna().sum()))


@dataclass(frozen=True)
class Terms:
    """Each image's part in a CNN's ECD or a recurrent network's ECS."""

    measure: str
    counted: Tensor  # [image]: ECD wants evidence for both the true class and the runner-up
    by_method: dict[str, Tensor]  # [image]

    def estimates(self, among: Tensor | None = None) -> dict[str, Estimate]:
        chosen, if_empty = self.counted if among is None else among, 0.0 if self.measure == "ecs" else None
        return {method: Estimate.of(x[chosen], len(chosen), if_empty) for method, x in self.by_method.items()}


def measure_terms(
    network: ImageNetwork, images: Rows, methods: Sequence[str], progress: Progress = SILENT, task: str = ""
) -> Terms:
    assert isinstance(images, Images)
    parts, done = [], 0
    for batch in images.batches(images_at_once(images.values.shape)):
        parts.append((_distances if network.measure == "ecd" else _similarities)(network, batch, methods))
        progress.update(task, done := done + len(batch), len(images))
    counted, terms = (torch.cat(x, -1) for x in zip(*parts, strict=True))
    return Terms(network.measure, counted, dict(zip(methods, terms, strict=True)))


def estimate_table(names: list[str], estimates: list[dict[str, Estimate]]) -> pd.DataFrame:
    return pd.DataFrame(
        {"model": model, "method": method, **asdict(found)}
        for model, by_method in zip(names, estimates, strict=True)
        for method, found in by_method.items()
    )


def _distances(network: ImageNetwork, images: Images, methods: Sequence[str]) -> tuple[Tensor, Tensor]:
    """Which images count, and the terms `[method, image]`."""
    logits, labels = network.infer(images.values), torch.from_numpy(images.labels)
    classes = torch.stack([labels, runner_up(logits, labels)], 1)
    both = (logits.gather(1, classes) > 0).all(1)
    terms = torch.full((len(methods), len(images)), torch.nan, dtype=torch.float64)
    for own, method in zip(terms, methods if both.any() else [], strict=False):
        own[both] = cosine_distance(*heatmaps(network, to_pixels(images.values)[both], method, *classes[both].T))
    return both, terms


def _similarities(network: ImageNetwork, images: Images, methods: Sequence[str]) -> tuple[Tensor, Tensor]:
    labels, majority = torch.from_numpy(images.labels), torch.from_numpy(images.majority)
    maps = (heatmaps(network, to_pixels(images.values), method, labels)[0] for method in methods)
    return torch.ones(len(images), dtype=torch.bool), torch.stack([cosine_similarity(x, majority) for x in maps])
