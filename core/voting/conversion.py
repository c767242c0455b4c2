"""Every MLP is a voting network."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import nn

from voten.additive.axes import FIRST
from voten.errors import VotenError
from voten.voting.direct import DirectBasis
from voten.voting.network import Layer, Table, VotingNetwork, concept_names, output_names

# Each activation's name in `direct.ACTIVATIONS`, and the attributes that it takes along.
ACTIVATION_MODULES: dict[type[nn.Module], tuple[str, list[str]]] = {
    nn.ReLU: ("relu", []),
    nn.LeakyReLU: ("leaky_relu", ["negative_slope"]),
    nn.ELU: ("elu", ["alpha"]),
    nn.GELU: ("gelu", ["approximate"]),
    nn.SiLU: ("silu", []),
    nn.Softplus: ("softplus", ["beta", "threshold"]),
    nn.Sigmoid: ("sigmoid", []),
    nn.Tanh: ("tanh", []),
}


def convert_mlp(
    mlp: nn.Sequential, *, features: Sequence[str] | None = None, classes: Sequence[str] | None = None
) -> VotingNetwork:
    """A voting network, on the CPU, that gives the same logits as `mlp` does in evaluation mode.

    Each concept is one of the MLP's pre-activations. With n voters, a weight `w` and a bias `b` become the
    share `1/n` and the voting function `n * w * activation(x) + b`.

    `mlp` may hold `Linear` layers, at most one common activation before each, `Dropout` and `Identity`.
    It must end in its logits. `features` and `classes` name the inputs and outputs.
    """
    steps = list(_linear_steps(mlp))
    inputs, outputs = steps[0][0].in_features, steps[-1][0].out_features
    features = [f"x{number}" for number in range(inputs)] if features is None else list(features)
    classes = [str(number) for number in range(max(outputs, 2))] if classes is None else list(classes)
    if len(features) != inputs:
        raise VotenError(f"The MLP has {inputs} inputs, but there are {len(features)} features.")
    if len(classes) != max(outputs, 2):
        raise VotenError(f"The MLP's {outputs} outputs stand for {max(outputs, 2)} classes, not {len(classes)}.")
    hidden = [concept_names(depth, linear.out_features) for depth, (linear, *_) in enumerate(steps[:-1], 1)]
    names = [features, *hidden, output_names(classes, outputs)]

    layers = []
    for (linear, activation, arguments), voters, targets in zip(steps, names, names[1:], strict=False):
        weight, count = linear.weight.detach().cpu().T, len(voters)  # [voter, target]
        basis = DirectBasis.fresh([None] * count, [], activation, **arguments).to(weight.dtype)
        table = weight.new_zeros(count, FIRST + 2, len(targets))
        table[:, FIRST + 1] = weight
        if linear.bias is not None:
            table[:, : FIRST + 1] = linear.bias.detach().cpu() / count  # until it is measured, the mean vote too
        shares = torch.full_like(weight, 1 / count, memory_format=torch.contiguous_format)
        layers.append(Layer(basis, Table(table.flatten(0, 1), shares), voters=voters, targets=targets))
    return VotingNetwork(layers).eval()


def _linear_steps(mlp: nn.Module) -> Iterator[tuple[nn.Linear, str, dict[str, Any]]]:
    """Each linear layer, with the activation that comes before it."""
    activation: nn.Module | None = None
    modules = [module for module in _flattened(mlp) if type(module) not in (nn.Dropout, nn.Identity)]
    for module in modules:
        if type(module) is nn.Linear:
            name, attributes = ACTIVATION_MODULES[type(activation)] if activation else ("identity", [])
            yield module, name, {attribute: getattr(activation, attribute) for attribute in attributes}
            activation = None
        elif type(module) not in ACTIVATION_MODULES:
            known = ", ".join(kind.__name__ for kind in ACTIVATION_MODULES)
            raise VotenError(f"Cannot convert {type(module).__name__}. Use a Sequential of Linear, Dropout, {known}.")
        elif activation:
            raise VotenError(f"Cannot convert {type(module).__name__} straight after {type(activation).__name__}.")
        else:
            activation = module
    if activation or not modules:
        raise VotenError("The MLP must end in a Linear layer that gives the logits.")


def _flattened(module: nn.Module) -> list[nn.Module]:
    return [leaf for child in module for leaf in _flattened(child)] if type(module) is nn.Sequential else [module]


def share_one_output(network: VotingNetwork) -> None:
    """Give two classes the one output that they have in every run: the second's lead over the first."""
    last = network.layers[-1]
    if len(last.targets) == 2:
        table = Table(last.table.values.diff(), last.table.shares()[:, 1:])
        network.layers[-1] = network.stack[-1] = Layer(last.basis, table, voters=last.voters, targets=["O"]).eval()
