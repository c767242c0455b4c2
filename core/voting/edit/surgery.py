"""Changes to one feature's tables in a frozen glass network. All are in place."""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from voten.data.dataset import Rows
from voten.explaining import weighting
from voten.metrics import Array
from voten.scorer.network import FIRST
from voten.voting.glass import straighten
from voten.voting.knots import FeatureKnots
from voten.voting.monotone import curve_slots
from voten.voting.network import Layer, Table, VotingNetwork, direct_names

EDGE = 2.0**-22  # of a number: two steps of single precision
LEAST_EDGE = 1e-20


def mean_over_rows(values: Tensor, weights: Array | None) -> Tensor:
    return torch.from_numpy(weighting.mean_over_rows(values.numpy(), weights))


def restore_direct_nodes(network: VotingNetwork) -> None:
    """Give each output whose node for direct votes was pruned a new one, which hears nothing yet."""
    first, second = network.layers
    for output, name in enumerate(direct_names(network.outputs)):
        if name in first.targets:
            continue
        first.targets.insert(output, name)
        second.voters.insert(output, name)
        own = torch.arange(len(network.outputs)) == output
        line = torch.zeros(FIRST + 2, len(own))
        line[-1, output] = 1
        slot, arrays = int(second.basis.offsets[output]), second.basis.state_dict()
        knots = F.pad(torch.tensor([0.0, 1.0]), (0, arrays["knots"].shape[1] - 2), value=torch.inf)
        new = {"sizes": len(line), "knots": knots, "categorical": False, "has_missing": False}
        second.basis = FeatureKnots(**{key: _inserted(x, 0, output, new[key]) for key, x in arrays.items()})
        values = second.table.values
        second.table = Table(
            torch.cat([values[:slot], line.to(values), values[slot:]]), _inserted(second.table.shares(), 0, output)
        )
        second.live = _inserted(second.live, 0, output, own)
        first.table = Table(_inserted(first.table.values, 1, output), _inserted(first.table.shares(), 1, output))
        first.live, first.constant = _inserted(first.live, 1, output), _inserted(first.constant, 0, output)
        for layer, axis in ((first, 1), (second, 0)):
            layer.mean, layer.var = _inserted(layer.mean, axis, output), _inserted(layer.var, axis, output)
        second.table.shares()[:, output] = second.live[:, output] / second.live[:, output].sum()
    straighten(network)


def _inserted(array: Tensor, axis: int, place: int, value: Any = 0) -> Tensor:
    return torch.from_numpy(np.insert(array.numpy(), place, value, axis))


def knots_of(layer: Layer, voter: int) -> Tensor:
    assert isinstance(layer.basis, FeatureKnots)
    return layer.basis.knots[voter, : int(layer.basis.knot_counts()[voter])]


def slots_of(layer: Layer, voter: int, values: Tensor) -> Tensor:
    """In the layer's table, for values that each lie at a slot: knots, levels, special values or NaN."""
    return layer.basis.offsets[voter] + layer.one_voter(voter).basis.place(values[:, None])[:, 0].round().long()


def just_beyond(number: float, way: int) -> float:
    return float(np.float32(number + way * max(abs(number) * EDGE, LEAST_EDGE)))


def cut_range(layer: Layer, voter: int, low: float | None, high: float | None) -> Tensor:
    """Add knots at the range's ends and just outside them, without changing any vote. Return those within it."""
    extra = [x for end, way in ((low, -1), (high, 1)) if end is not None for x in (end, just_beyond(end, way))]
    _add_knots(layer, voter, torch.tensor(extra))
    knots = knots_of(layer, voter)
    return knots[(knots >= (-np.inf if low is None else low)) & (knots <= (np.inf if high is None else high))]


def _add_knots(layer: Layer, voter: int, extra: Tensor) -> None:
    basis, own, old = layer.basis, curve_slots(layer, voter), knots_of(layer, voter)
    knots, table = torch.cat([old, extra]).unique(), layer.table.values
    votes = torch.tensor(np.array([np.interp(knots, old, curve) for curve in table[own].T]).T, dtype=table.dtype)
    layer.table.values = torch.cat([table[: own.start], votes, table[own.stop :]])

    arrays = {name: array.clone() for name, array in basis.state_dict().items()}
    arrays["knots"] = F.pad(arrays["knots"], (0, max(0, len(knots) - arrays["knots"].shape[1])), value=torch.inf)
    arrays["knots"][voter, : len(knots)] = knots
    arrays["sizes"][voter] += len(knots) - len(old)
    layer.basis = FeatureKnots(**arrays)


def level_out(layer: Layer, voter: int, slots: Tensor, met: Rows) -> None:
    """Give these slots the same votes: the mean of those that the rows `met` cast, or of the slots' own."""
    table = layer.table.values
    mean = table[slots].double().mean(0)
    if len(met):
        mean = mean_over_rows(
            layer.one_voter(voter)(torch.from_numpy(met.values[:, [voter]])).double(), met.own_weights
        )
    table[slots] = mean.to(table).clamp(table[slots].amin(0), table[slots].amax(0))


def add_to_effect(network: VotingNetwork, feature: int, slots: Tensor, amounts: Tensor) -> None:
    """`amounts` is `[slot, output]`. A direct vote that was pruned comes back."""
    first = network.layers[0]
    for output, node in network.direct_nodes.items():
        first.live[feature, node] = True
        first.table.shares()[:, node] = first.live[:, node] / first.live[:, node].sum()
        first.table.values[slots, node] += amounts[:, output].to(first.table.values)
    straighten(network)


def detach(network: VotingNetwork, feature: int, nodes: list[int], rows: Rows) -> None:
    """Make these nodes deaf to the feature. Each then casts its mean vote over the feature's values in these rows."""
    (first, second), wide = network.layers, network.frozen()
    straighten(wide, margin=2.0)  # so that its curves go on straight for every sum below
    votes = first.one_voter(feature)(torch.from_numpy(rows.values[:, [feature]]))
    own = slice(*first.basis.offsets[feature : feature + 2].tolist())
    for node in nodes:
        mean = mean_over_rows(votes[:, node], rows.own_weights).to(votes)
        if node not in network.direct_nodes.values():
            sums = knots_of(second, node)[:, None] + (votes[:, node] - mean)
            cast = wide.layers[1].one_voter(node)(sums.reshape(-1, 1)).view(*sums.shape, -1)
            curve = mean_over_rows(cast.transpose(0, 1).flatten(1), rows.own_weights)
            second.table.values[curve_slots(second, node)] = curve.view(len(sums), -1)
        first.constant[node] += mean
        first.live[feature, node] = False
        first.table.values[own, node] = 0
    straighten(network)
