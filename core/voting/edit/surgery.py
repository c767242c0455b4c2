"""Changes to one feature's tables in a frozen glass network. All are in place."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from voten.errors import VotenError
from voten.voting.glass import straighten
from voten.voting.knots import FeatureKnots
from voten.voting.monotone import curve_slots
from voten.voting.network import Layer, VotingNetwork

EDGE = 2.0**-22  # of a number: two steps of single precision
LEAST_EDGE = 1e-20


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


def level_out(layer: Layer, voter: int, slots: Tensor, met: Tensor) -> None:
    """Give these slots the same votes: the mean of those that the values `met` cast, or of the slots' own."""
    table = layer.table.values
    votes = layer.one_voter(voter)(met[:, None]) if len(met) else table[slots]
    table[slots] = votes.double().mean(0).to(table).clamp(table[slots].amin(0), table[slots].amax(0))


def add_to_effect(network: VotingNetwork, feature: int, slots: Tensor, amounts: Tensor) -> None:
    """`amounts` is `[slot, output]`. A direct vote that was pruned comes back."""
    first, nodes = network.layers[0], network.direct_nodes
    if len(nodes) < len(network.outputs):
        raise VotenError("Pruning has left no direct votes to edit. Edit the run that it came from, and prune that.")
    for output, node in nodes.items():
        first.live[feature, node] = True
        first.table.shares()[:, node] = first.live[:, node] / first.live[:, node].sum()
        first.table.values[slots, node] += amounts[:, output].to(first.table.values)
    straighten(network)


def detach(network: VotingNetwork, feature: int, nodes: list[int], column: Tensor) -> None:
    """Make these nodes deaf to the feature. Each then casts its mean vote over the feature's values in `column`."""
    (first, second), wide = network.layers, network.frozen()
    straighten(wide, margin=2.0)  # so that its curves go on straight for every sum below
    votes, own = first.one_voter(feature)(column[:, None]), slice(*first.basis.offsets[feature : feature + 2].tolist())
    for node in nodes:
        mean = votes[:, node].mean()
        if node not in network.direct_nodes.values():
            sums = knots_of(second, node)[:, None] + (votes[:, node] - mean)
            cast = wide.layers[1].one_voter(node)(sums.reshape(-1, 1)).view(*sums.shape, -1)
            second.table.values[curve_slots(second, node)] = cast.mean(1)
        first.constant[node] += mean
        first.live[feature, node] = False
        first.table.values[own, node] = 0
    straighten(network)
