"""The heatmap methods for a user's own `nn.Sequential`."""

import warnings
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from voten.errors import VotenError, listed
from voten.structured.heatmaps import heatmaps
from voten.structured.network import IMAGES_AT_ONCE, run_layers
from voten.structured.rules import PLAIN, Rule, Weighted

WEIGHTED = (nn.Linear, nn.Conv1d, nn.Conv2d, nn.Conv3d)
MAXIMA = (nn.MaxPool1d, nn.MaxPool2d, nn.MaxPool3d, nn.AdaptiveMaxPool1d, nn.AdaptiveMaxPool2d, nn.AdaptiveMaxPool3d)
MEANS = (nn.AvgPool1d, nn.AvgPool2d, nn.AvgPool3d, nn.AdaptiveAvgPool1d, nn.AdaptiveAvgPool2d, nn.AdaptiveAvgPool3d)
IDLE = (nn.Dropout, nn.Dropout1d, nn.Dropout2d, nn.Dropout3d, nn.Identity)

Target = int | Tensor | None


def sensitivity(model: nn.Sequential, inputs: Tensor, target: Target = None) -> Tensor:
    """The squared gradient of the logit of `target`: one class, one per sample, or None for the predicted ones.

    The result is shaped like `inputs`. Dropout is left out, and the model is not changed.
    """
    return _explain(list(_layers(model)), inputs, target, "sa")


def guided_backprop(model: nn.Sequential, inputs: Tensor, target: Target = None) -> Tensor:
    """As `sensitivity`, but each ReLU passes back only positive gradients."""
    return _explain(list(_layers(model)), inputs, target, "gb")


def deep_taylor(
    model: nn.Sequential, inputs: Tensor, target: Target = None, *, low: float = -1.0, high: float = 1.0
) -> Tensor:
    """Relevance that is never negative and adds up to `max(0, logit)`, for inputs between `low` and `high`.

    `target` is as for `sensitivity`. Biases should not be positive: such a bias gets a warning.
    """
    layers = list(_layers(model))
    _check_signs(layers)
    if not bool(((inputs >= low) & (inputs <= high)).all()):
        raise VotenError(
            f"The inputs run from {float(inputs.min()):.4g} to {float(inputs.max()):.4g}, outside "
            f"[{low:g}, {high:g}]. Give their bounds as low= and high=."
        )
    if positive := [name for name, x in layers if isinstance(x, Weighted) and x.bias is not None and x.bias.max() > 0]:
        warnings.warn(
            f"There are positive biases in {listed(positive)}. Deep Taylor decomposition credits them to the inputs "
            "or loses them, so relevance may not add up to the logit.",
            stacklevel=2,
        )
    return _explain(layers, inputs, target, "dtd", low, high)


def _layers(model: nn.Module, path: str = "") -> Iterator[tuple[str, nn.Module]]:
    """The layers that do something, each with a name for messages. A subclass may compute anything, so is refused."""
    name = f"layer {path} ({type(model).__name__})" if path else f"the model ({type(model).__name__})"
    if isinstance(model, nn.Sequential) and type(model).forward is nn.Sequential.forward:
        for number, layer in enumerate(model):
            yield from _layers(layer, f"{path}.{number}" if path else str(number))
    elif type(model) in (*WEIGHTED, *MAXIMA, *MEANS, nn.ReLU, nn.Flatten):
        yield name, model
    elif type(model) not in IDLE:
        raise VotenError(
            f"Cannot explain {name}. Give an nn.Sequential of linear, convolution, ReLU, max and average pooling, "
            "flatten and dropout layers that ends in its logits."
        )


def _check_signs(layers: list[tuple[str, nn.Module]]) -> None:
    """Deep Taylor's rules hold only if all that follows the first weighted layer gets ReLU activations."""
    holds = "pixels"
    for name, layer in layers:
        if isinstance(layer, nn.ReLU) and holds == "pixels":
            raise VotenError(f"Deep Taylor decomposition needs a linear or convolution layer before {name}.")
        if (isinstance(layer, MEANS) and holds != "activations") or (isinstance(layer, WEIGHTED) and holds == "sums"):
            raise VotenError(f"Deep Taylor decomposition needs a ReLU before {name}.")
        holds = "sums" if isinstance(layer, WEIGHTED) else "activations" if isinstance(layer, nn.ReLU) else holds
    if holds == "pixels":
        raise VotenError("The model has no linear or convolution layer.")


def _explain(
    layers: list[tuple[str, nn.Module]], inputs: Tensor, target: Target, method: str, low: float = -1, high: float = 1
) -> Tensor:
    def forward(pixels: Tensor, rule: Rule) -> Tensor:
        return run_layers((layer for _, layer in layers), pixels, rule, pixels=True)

    with torch.no_grad():
        logits = torch.cat(
            [forward(x, PLAIN) for x in (inputs if target is None else inputs[:1]).split(IMAGES_AT_ONCE)]
        )
    if logits.dim() != 2:
        raise VotenError(f"The model must return logits [sample, class], not the shape {list(logits.shape)}.")
    classes = logits.argmax(1) if target is None else torch.as_tensor(target, device=inputs.device).long().flatten()
    if len(classes) not in (1, len(inputs)) or bool(((classes < 0) | (classes >= logits.shape[1])).any()):
        raise VotenError(f"`target` must be a class from 0 to {logits.shape[1] - 1}, or one such for each sample.")
    batches = zip(inputs.split(IMAGES_AT_ONCE), classes.expand(len(inputs)).split(IMAGES_AT_ONCE), strict=True)
    return torch.cat([heatmaps(forward, part, method, chosen, low=low, high=high)[0] for part, chosen in batches])
