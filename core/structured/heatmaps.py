"""The three heatmap methods. Each gives one relevance per input, for one class's logit."""

from collections.abc import Callable

import torch
from torch import Tensor

from voten.structured.rules import PLAIN, DeepTaylor, Guided, Rule

METHODS = ("sa", "gb", "dtd")


def heatmaps(
    forward: Callable[[Tensor, Rule], Tensor],
    pixels: Tensor,
    method: str,
    *classes: Tensor,
    low: float | Tensor = -1.0,
    high: float | Tensor = 1.0,
) -> list[Tensor]:
    """A batch of heatmaps, shaped like `pixels`, for each of `classes` `[image]`. They share one forward pass."""
    rule = {"sa": PLAIN, "gb": Guided(), "dtd": DeepTaylor(low, high)}[method]
    with torch.enable_grad():
        pixels = pixels.detach().clone().requires_grad_()
        logits = forward(pixels, rule)
        if method == "dtd":
            logits = logits.relu()
        gradients = [
            torch.autograd.grad(logits.gather(1, chosen[:, None]).sum(), pixels, retain_graph=True)[0].contiguous()
            for chosen in classes
        ]
    return gradients if method == "dtd" else [gradient.square() for gradient in gradients]
