"""Two checks of heatmaps: pixel flipping, and randomising the weights."""

import copy
from collections.abc import Callable, Iterable

import torch
from torch import Tensor

from voten.data.dataset import Rows
from voten.structured.explaining import classes_in_question
from voten.structured.heatmaps import METHODS, heatmaps
from voten.structured.measures import flipping_falls, rank_correlation
from voten.structured.network import ImageNetwork, Weighted, images_at_once, initialise, to_pixels
from voten.training.loop import seeded

PERCENTS = [0, 1, 2, 5, 10, 15, 20, 30, 40, 50]


def check_heatmaps(
    network: ImageNetwork, chunks: Iterable[Rows], chosen: int | None, neutral: Tensor, tell: Callable[[int], None]
) -> tuple[dict[str, Tensor], dict[str, dict[str, float]]]:
    """Each order's falls `[image, percent]`, and each method's rank correlation after each randomising.

    Flipped pixels become those of `neutral`. `tell` hears how many images are done.
    """
    others = {"last_layer": _randomised(network, last=True), "all_layers": _randomised(network, last=False)}
    generator, shares, done = torch.Generator().manual_seed(0), [percent / 100 for percent in PERCENTS], 0
    falls: dict[str, list[Tensor]] = {order: [] for order in (*METHODS, "random")}
    likeness: dict[str, dict[str, list[Tensor]]] = {method: {name: [] for name in others} for method in METHODS}
    for images in (batch for chunk in chunks for batch in chunk.batches(images_at_once(chunk.values.shape))):
        pixels = to_pixels(images.values)
        classes = classes_in_question(images, network.infer(images.values), chosen)
        orders = {method: heatmaps(network, pixels, method, classes)[0] for method in METHODS}
        for method, relevance in orders.items():
            for name, other in others.items():
                likeness[method][name].append(rank_correlation(relevance, *heatmaps(other, pixels, method, classes)))
        for order, relevance in (orders | {"random": torch.rand(pixels.shape, generator=generator)}).items():
            falls[order].append(flipping_falls(network, pixels, classes, relevance, neutral, shares))
        done += len(images)
        tell(done)

    randomised = {
        method: {name: float(torch.cat(parts).nanmean()) for name, parts in by_name.items()}
        for method, by_name in likeness.items()
    }
    return {order: torch.cat(parts) for order, parts in falls.items()}, randomised


def _randomised(network: ImageNetwork, *, last: bool) -> ImageNetwork:
    other = copy.deepcopy(network)
    output = [layer for layer in other.modules() if isinstance(layer, Weighted)][-1]
    with seeded(1, 1, 1):  # a stream from which no training draws its first weights
        initialise(output if last else other, gain=1.0)
    return other
