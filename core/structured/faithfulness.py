"""Two checks of heatmaps: pixel flipping, and randomising the weights."""

import copy
from dataclasses import dataclass

import pandas as pd
import torch
from torch import Tensor

from voten.progress import SILENT, Progress
from voten.runs.image_run import ImageRun
from voten.runs.results import Destination, Saver
from voten.runs.rows import Selection, selected_rows
from voten.structured.explaining import classes_in_question
from voten.structured.heatmaps import METHODS, heatmaps
from voten.structured.measures import flipping_falls, rank_correlation
from voten.structured.network import IMAGES_AT_ONCE, ImageNetwork, initialise, to_pixels
from voten.structured.rules import Weighted
from voten.training.loop import seeded
from voten.workflows.faithfulness import Faithfulness, summarise

PERCENTS = [0, 1, 2, 5, 10, 15, 20, 30, 40, 50]


@dataclass(frozen=True)
class ImageFaithfulness(Faithfulness):
    percents: list[int]  # of the pixels, at each step of `falls`
    randomised: dict[str, dict[str, float]]  # by method, and by what was randomised: the heatmaps' rank correlation


def faithfulness(
    run: ImageRun, selection: Selection, destination: Destination, progress: Progress = SILENT
) -> ImageFaithfulness:
    saver = Saver(run, destination, progress, "faithfulness", *selection.name_parts(), input=selection.path)
    network, neutral = run.network, to_pixels(run.sample["train"].values).mean(0)
    chosen = None if selection.label is None else run.encoding.class_number(selection.label)
    others = {"last_layer": _randomised(network, last=True), "all_layers": _randomised(network, last=False)}
    generator, shares, done = torch.Generator().manual_seed(0), [percent / 100 for percent in PERCENTS], 0
    falls: dict[str, list[Tensor]] = {order: [] for order in (*METHODS, "random")}
    likeness: dict[str, dict[str, list[Tensor]]] = {method: {name: [] for name in others} for method in METHODS}
    for chunk in selected_rows(run, selection, progress):
        for images in chunk.batches(IMAGES_AT_ONCE):
            pixels = to_pixels(images.values)
            classes = classes_in_question(images, network.logits(images.values), chosen)
            orders = {method: heatmaps(network, pixels, method, classes)[0] for method in METHODS}
            for method, relevance in orders.items():
                for name, other in others.items():
                    likeness[method][name].append(
                        rank_correlation(relevance, *heatmaps(other, pixels, method, classes))
                    )
            for order, relevance in (orders | {"random": torch.rand(pixels.shape, generator=generator)}).items():
                falls[order].append(flipping_falls(network, pixels, classes, relevance, neutral, shares))
            done += len(images)
            progress.update("Flipping pixels", done, None if selection.file else len(chunk), f"{done:,} images")

    randomised = {
        method: {name: float(torch.cat(parts).nanmean()) for name, parts in by_name.items()}
        for method, by_name in likeness.items()
    }
    saver.save(pd.DataFrame(randomised).T.rename_axis("method").reset_index(), "randomised")
    curves = summarise(falls, PERCENTS, "% of pixels set to the mean image, most relevant first", run, selection, saver)
    return ImageFaithfulness(**vars(curves), percents=PERCENTS, randomised=randomised)


def _randomised(network: ImageNetwork, *, last: bool) -> ImageNetwork:
    other = copy.deepcopy(network)
    output = [layer for layer in other.modules() if isinstance(layer, Weighted)][-1]
    with seeded(1, 1, 1):  # a stream from which no training draws its first weights
        initialise(output if last else other, gain=1.0)
    return other
