"""sa, gb and dtd against Captum, and against their formulas written out with loops."""

import itertools
import warnings
from functools import cache

import numpy as np
import pytest
import torch
from captum.attr import GuidedBackprop, Saliency
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from voten import VotenError, deep_taylor, guided_backprop, sensitivity
from voten.config.composer import compose_config
from voten.data.images.dataset import ImageEncoding
from voten.structured.building import build_image_network
from voten.structured.heatmaps import heatmaps
from voten.structured.recurrent import RLstmCell

CELLS = ["shallow", "deep", "conv_deep", "rlstm", "conv_rlstm"]
CLASSES = 3


def roughened(network, seed):
    """In float64, with biases below 0, and weights that lean to the positive so that there is evidence to explain."""
    torch.manual_seed(seed)
    for name, parameter in network.double().named_parameters():
        noise = torch.randn_like(parameter)
        if name.endswith("weight"):
            parameter.data = (noise + 0.3) / parameter[0].numel() ** 0.5
        else:
            parameter.data = noise if "gates" in name else -0.02 * noise.abs()
    return network.eval()


def pixels(*shape, seed=0):
    return torch.rand(shape, generator=torch.Generator().manual_seed(seed), dtype=torch.float64) * 2 - 1


def every_layer_type(seed=0):
    layers = nn.Sequential(
        nn.Sequential(nn.Conv2d(2, 3, 3, padding=1), nn.MaxPool2d(2, ceil_mode=True), nn.ReLU()),
        nn.Conv2d(3, 4, 3, padding=2, stride=2),
        nn.ReLU(),
        nn.AvgPool2d(2, ceil_mode=True),
        nn.Flatten(),
        nn.Dropout(0.5),
        nn.Linear(16, 5, bias=False),
        nn.ReLU(),
        nn.Linear(5, CLASSES),
    )
    return roughened(layers, seed)


@cache
def small_config(name):
    applies = {"hidden=4": True, "slices=2": True, "encoder=[5]": name != "shallow", "state=3": "lstm" not in name}
    applies |= {"stem=[[2,5],[3,3]]": "conv" in name, "head=[4]": "deep" in name}
    sizes = [size for size in applies if applies[size]]
    return compose_config(["dataset=digits_mosaic", f"structure={name}", *(f"structure.{x}" for x in sizes)])


def small_cell(name, seed=0):
    return roughened(build_image_network(small_config(name).structure, ImageEncoding(list("abc"), (1, 4, 18))), seed)


class Unit:
    """One number in a network, and the `z` with which it hands relevance to each of its inputs."""

    def __init__(self, graph, value, inputs=(), pixel=False):
        self.value, self.inputs, self.pixel, self.relevance = float(value), list(inputs), pixel, 0.0
        graph.append(self)


def neuron(graph, inputs, weights, bias):
    def z(x, w):
        return x.value * w + max(w, 0) - min(w, 0) if x.pixel else x.value * max(w, 0)  # l = −1, h = 1

    pairs = list(zip(inputs, map(float, weights), strict=True))
    return Unit(graph, sum(x.value * w for x, w in pairs) + bias, [(x, z(x, w)) for x, w in pairs])


def through(graph, layers, units):
    """`units` is an array of `Unit`s: [channel, height, width], or flat."""
    for layer in layers:
        bias = layer.bias.tolist() if getattr(layer, "bias", None) is not None else itertools.repeat(0.0)
        if isinstance(layer, nn.Sequential):
            units = through(graph, layer, units)
        elif isinstance(layer, nn.Linear):
            units = np.array([neuron(graph, units, w, b) for w, b in zip(layer.weight.data, bias, strict=False)])
        elif isinstance(layer, nn.ReLU):
            units = np.array([Unit(graph, max(x.value, 0), [(x, 1.0)]) for x in units.flat]).reshape(units.shape)
        elif isinstance(layer, nn.Flatten):
            units = units.flatten()
        elif not isinstance(layer, nn.Dropout):
            out = np.empty(layer(torch.zeros(units.shape, dtype=torch.float64)).shape, object)
            for channel, row, column in np.ndindex(out.shape):
                out[channel, row, column] = window(graph, layer, units, channel, row, column)
            units = out
    return units


def window(graph, layer, units, channel, row, column):
    if isinstance(layer, nn.Conv2d):
        top, left = row * layer.stride[0] - layer.padding[0], column * layer.stride[1] - layer.padding[1]
        inside = [
            (units[c, top + i, left + j], layer.weight.data[channel, c, i, j])
            for c, i, j in np.ndindex(layer.weight.shape[1:])
            if 0 <= top + i < units.shape[1] and 0 <= left + j < units.shape[2]
        ]
        return neuron(graph, *zip(*inside, strict=True), float(layer.bias.data[channel]))
    pooled = list(units[channel, 2 * row : 2 * row + 2, 2 * column : 2 * column + 2].flat)
    if isinstance(layer, nn.MaxPool2d):
        winner = max(pooled, key=lambda x: x.value)
        return Unit(graph, winner.value, [(winner, 1.0)])
    total = sum(x.value for x in pooled)
    return Unit(graph, total / (layer.divisor_override or len(pooled)), [(x, x.value) for x in pooled])


def recurrent(graph, network, units):
    cell = network.cell
    width = cell.candidate.out_features if isinstance(cell, RLstmCell) else cell.to_state.out_features
    state = memory = np.array([Unit(graph, 0) for _ in range(width)])
    for start in range(0, units.shape[2], 3):
        both = np.concatenate([through(graph, network.encoder, units[:, :, start : start + 3]), state])
        if isinstance(cell, RLstmCell):
            gates = cell.gates(torch.tensor([x.value for x in both], dtype=torch.float64)).sigmoid()
            admit, keep, show = gates.view(3, -1).tolist()
            candidate = through(graph, [cell.candidate, nn.ReLU()], both)
            terms = [
                [(c, f * c.value), (g, i * g.value)] for c, f, g, i in zip(memory, keep, candidate, admit, strict=True)
            ]
            memory = [Unit(graph, sum(z for _, z in pair), pair) for pair in terms]
            hidden = state = np.array([Unit(graph, o * c.value, [(c, 1.0)]) for o, c in zip(show, memory, strict=True)])
        else:
            hidden = through(graph, [cell.to_hidden, nn.ReLU()], both)
            state = through(graph, [cell.to_state, nn.ReLU()], hidden)
    return through(graph, network.head, hidden)


def deep_taylor_by_loops(forward, network, image, target):
    graph = []
    units = np.array([Unit(graph, x, pixel=True) for x in image.flatten()]).reshape(image.shape)
    output = forward(graph, network, units)[target]
    output.relevance = max(0.0, output.value)
    for unit in reversed(graph):
        total = sum(z for _, z in unit.inputs)
        for source, z in unit.inputs if unit.relevance else []:
            source.relevance += unit.relevance * z / total
    return torch.tensor([x.relevance for x in units.flat], dtype=torch.float64).view(image.shape)


def test_dtd_is_the_formula_for_every_layer_type():
    model, images = every_layer_type(), pixels(3, 2, 7, 7)
    targets = model(images).argmax(1)
    for image, target, found in zip(images, targets, deep_taylor(model.train(), images), strict=True):
        assert found.sum() > 0.01
        torch.testing.assert_close(found, deep_taylor_by_loops(through, model, image, target))
    assert model.training
    assert all(parameter.grad is None for parameter in model.parameters())


@pytest.mark.parametrize("name", CELLS)
def test_dtd_is_the_formula_for_each_cell(name):
    network, images = small_cell(name, seed=1), pixels(1, 1, 4, 18, seed=1)
    target = network(images).argmax(1)
    [found] = heatmaps(network, images, "dtd", target)
    assert found[..., :-3].sum() > 0  # some has gone back in time
    torch.testing.assert_close(found[0], deep_taylor_by_loops(recurrent, network, images[0], target[0]))


class Unrolled(nn.Module):
    """A cell written plainly, with its ReLUs as modules so that Captum finds them."""

    def __init__(self, network, fixed_gates):
        super().__init__()
        self.network, self.relu, self.fixed_gates = network, nn.ReLU(), fixed_gates

    def forward(self, images):
        cell = self.network.cell
        memory = state = images.new_zeros(len(images), 4 if isinstance(cell, RLstmCell) else 3)
        for part in images.split(3, dim=3):
            both = torch.cat([self.network.encoder(part), state], 1)
            if isinstance(cell, RLstmCell):
                admit, keep, show = cell.gates(both.detach() if self.fixed_gates else both).sigmoid().chunk(3, 1)
                memory = keep * memory + admit * self.relu(cell.candidate(both))
                hidden = state = show * memory
            else:
                hidden = self.relu(cell.to_hidden(both))
                state = self.relu(cell.to_state(hidden))
        return self.network.head(hidden)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", ["sequential", *CELLS])
@pytest.mark.parametrize(("method", "peer"), [("sa", Saliency), ("gb", GuidedBackprop)])
def test_sa_and_gb_are_captums_squared(name, method, peer):
    targets = torch.tensor([0, 1, 2, 0])
    if name == "sequential":
        plain, images = every_layer_type(), pixels(4, 2, 7, 7)
        found = {"sa": sensitivity, "gb": guided_backprop}[method](plain, images, targets)
    else:
        network, images = small_cell(name), pixels(4, 1, 4, 18)
        plain, [found] = Unrolled(network, method == "gb"), heatmaps(network, images, method, targets)
    assert found.max() > 0
    torch.testing.assert_close(found, peer(plain).attribute(images, target=targets).square(), atol=1e-20, rtol=1e-7)


@given(st.sampled_from(CELLS), st.integers(0, 10**6))
def test_dtd_is_never_negative_conserves_the_logit_and_ignores_its_batch(name, seed):
    network, images = small_cell(name, seed).float(), pixels(6, 1, 4, 18, seed=seed).float()
    images[0], images[1], targets = -1, 1, torch.arange(6) % CLASSES
    [found] = heatmaps(network, images, "dtd", targets)
    assert found.min() >= 0
    logits = network(images).gather(1, targets[:, None])[:, 0]
    torch.testing.assert_close(found.sum((1, 2, 3)), logits.relu(), atol=1e-6, rtol=1e-4)
    torch.testing.assert_close(heatmaps(network, images[3:4], "dtd", targets[3:4])[0], found[3:4])


def test_dtd_by_hand_with_other_bounds():
    model = nn.Sequential(nn.Linear(2, 1))
    model[0].weight.data, model[0].bias.data = torch.tensor([[4.0, -1.0]]), torch.tensor([-0.5])
    # The logit is 2.25; z is 4·(0.75 − 0) and −1·(0.25 − 1).
    found = deep_taylor(model, torch.tensor([[0.75, 0.25]]), 0, low=0, high=1)
    torch.testing.assert_close(found, 2.25 * torch.tensor([[3, 0.75]]) / 3.75)


@pytest.mark.parametrize(
    ("layers", "cause"),
    [
        ([nn.Linear(2, 2), nn.Tanh()], r"layer 1 \(Tanh\)"),
        ([nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))], r"layer 0.1 \(BatchNorm1d\)"),
        ([nn.Linear(2, 2), nn.Linear(2, 2)], r"a ReLU before layer 1 \(Linear\)"),
        ([nn.ReLU(), nn.Linear(2, 2)], r"before layer 0 \(ReLU\)"),
    ],
)
def test_what_the_rules_do_not_cover_is_refused_by_name(layers, cause):
    with pytest.raises(VotenError, match=cause):
        deep_taylor(nn.Sequential(*layers), torch.zeros(1, 2))


def test_bad_inputs_and_targets_are_refused_and_a_positive_bias_is_told():
    model, images = every_layer_type(), pixels(2, 2, 7, 7)
    with pytest.raises(VotenError, match="low= and high="):
        deep_taylor(model, images * 255)
    with pytest.raises(VotenError, match="from 0 to 2"):
        sensitivity(model, images, 3)
    with warnings.catch_warnings(action="error"):
        deep_taylor(model, images)
    model[1].bias.data[0] = 0.1
    with pytest.warns(UserWarning, match=r"positive biases in layer 1 \(Conv2d\)"):
        deep_taylor(model, images)
