"""The rules of dtd and lrp, written out one number at a time."""

import itertools

import numpy as np
import torch
from torch import nn

from voten.structured.recurrent import RLstmCell


class Unit:
    """One number in a network. A neuron has its weight for each input, and any other unit each input's share."""

    def __init__(self, graph, value, inputs=(), pixel=False):
        self.value, self.inputs, self.pixel, self.relevance = float(value), list(inputs), pixel, 0.0
        self.bias, self.convolution, self.output = None, False, False
        graph.append(self)


def neuron(graph, inputs, weights, bias, convolution=False):
    pairs = list(zip(inputs, map(float, weights), strict=True))
    unit = Unit(graph, sum(x.value * w for x, w in pairs) + bias, pairs)
    unit.bias, unit.convolution = bias, convolution
    return unit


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
        return neuron(graph, *zip(*inside, strict=True), float(layer.bias.data[channel]), convolution=True)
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


def in_proportion(terms, relevance):
    return [relevance * z / sum(terms) for z in terms]


def bounded_term(x, w):
    return x.value * w + max(w, 0) - min(w, 0)  # l = −1, h = 1


def z_plus(unit):
    return in_proportion(
        [bounded_term(x, w) if x.pixel else x.value * max(w, 0) for x, w in unit.inputs], unit.relevance
    )


def gamma_rule(unit, gamma, conserve):
    sign = -1 if unit.value < 0 else 1
    pixels = [bounded_term(x, w) if x.pixel else 0 for x, w in unit.inputs]
    terms = [0 if x.pixel else x.value * w for x, w in unit.inputs]

    def favoured(z):
        return z + gamma * z * (z * sign > 0)

    total = sum(map(favoured, terms)) + favoured(unit.value - sum(terms)) + sign * 1e-6
    shares = [unit.relevance * favoured(z) / total for z in terms]
    if not (conserve or any(pixels)):
        return shares
    takers = pixels if any(pixels) else [z * (z * sign > 0) for z in terms]
    rest = in_proportion(takers if any(takers) else terms, unit.relevance - sum(shares))
    return [share + more for share, more in zip(shares, rest, strict=True)]


def propagated(forward, network, image, target, start, rule):
    graph = []
    units = np.array([Unit(graph, x, pixel=True) for x in image.flatten()]).reshape(image.shape)
    output = forward(graph, network, units)[target]
    output.relevance, output.output = start(output.value), True
    for unit in reversed(graph):
        if unit.relevance and unit.inputs:
            shares = in_proportion([z for _, z in unit.inputs], unit.relevance) if unit.bias is None else rule(unit)
            for (source, _), share in zip(unit.inputs, shares, strict=True):
                source.relevance += share
    return torch.tensor([x.relevance for x in units.flat], dtype=torch.float64).view(image.shape)


def deep_taylor_by_loops(forward, network, image, target):
    return propagated(forward, network, image, target, lambda logit: max(0.0, logit), z_plus)


def lrp_by_loops(forward, network, image, target, gamma, conserve, dense_gamma=0):
    def rule(unit):
        return gamma_rule(unit, gamma if unit.convolution else 0 if unit.output else dense_gamma, conserve)

    return propagated(forward, network, image, target, float, rule)
