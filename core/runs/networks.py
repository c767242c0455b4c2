"""A frozen voting network as arrays and plain values. Only live channels are stored."""

from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor

from voten.additive.model import Additive
from voten.data.encoding import Encoding
from voten.runs.arrays import Arrays, flat
from voten.runs.portable import additive_of, stages_of
from voten.training.optimiser import Tensors
from voten.training.tensors import as_arrays, as_tensors
from voten.voting.basis import Basis
from voten.voting.direct import DirectBasis
from voten.voting.knots import ConceptKnots, FeatureKnots
from voten.voting.network import Layer, Table, VotingNetwork

BASES: dict[str, type[Basis]] = {basis.kind: basis for basis in (FeatureKnots, ConceptKnots, DirectBasis)}


def pack_network(network: VotingNetwork) -> tuple[dict[str, Arrays], list[dict[str, Any]]]:
    groups, layers = {}, []
    for depth, layer in enumerate(network.layers):
        live, basis = layer.live, layer.basis
        groups[f"basis{depth}"] = basis.state_dict()
        groups[f"layer{depth}"] = {
            "live": live,
            "constant": layer.constant,
            "votes": layer.table()[live[basis.owner]],
            "shares": layer.table.shares()[live],
            "mean": layer.mean[live],
            "var": layer.var[live],
        }
        layers.append(
            {
                "basis": basis.kind,
                "options": basis.options(),
                "voters": layer.voters,
                "targets": layer.targets,
            }
        )
    return {name: as_arrays(tensors) for name, tensors in groups.items()}, layers


def as_additive(network: VotingNetwork, encoding: Encoding) -> Additive:
    """A glass network, exactly. The `encoding` has only its features."""
    groups, layers = pack_network(network)
    return additive_of(stages_of(flat(groups), layers), asdict(encoding))


def unpack_network(groups: dict[str, Arrays], layers: list[dict[str, Any]]) -> VotingNetwork:
    parts = {name: as_tensors(arrays) for name, arrays in groups.items()}
    return VotingNetwork([_layer(parts[f"layer{n}"], parts[f"basis{n}"], x) for n, x in enumerate(layers)]).eval()


def _layer(arrays: Tensors, basis_arrays: Tensors, described: dict[str, Any]) -> Layer:
    basis = BASES[described["basis"]](**basis_arrays, **described["options"]).requires_grad_(False)
    live, voters, targets = arrays["live"], described["voters"], described["targets"]
    if live.shape != (len(voters), len(targets)) or len(basis.sizes) != len(voters):
        raise ValueError("a layer's arrays do not fit its nodes")

    def spread(name: str, mask: Tensor) -> Tensor:
        return torch.zeros(mask.shape, dtype=arrays[name].dtype).index_put_((mask,), arrays[name])

    return Layer(
        basis,
        Table(spread("votes", live[basis.owner]), spread("shares", live)),
        voters=voters,
        targets=targets,
        constant=arrays["constant"],
        live=live,
        mean=spread("mean", live),
        var=spread("var", live),
    )
