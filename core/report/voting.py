"""A voting network in the form in which `assets/model.js` runs it."""

from dataclasses import asdict
from typing import Any

import torch
from torch import Tensor

from voten.data.dataset import Rows
from voten.errors import listed
from voten.progress import Progress
from voten.report.page import packed
from voten.runs.voting_run import VotingRun
from voten.voting.explain.concepts import CLEAR, Concepts
from voten.voting.explain.nodes import concept_nodes
from voten.voting.explain.paths import trend_signs
from voten.voting.explain.stable import feature_halves
from voten.voting.network import Layer

OFFERED = 6  # rows of each kind


def network_data(run: VotingRun, progress: Progress) -> dict[str, Any]:
    network, encoding, sample = run.network, run.encoding, run.sample["train"].values
    signs = trend_signs(network, sample, [feature.kind == "categorical" for feature in encoding.features])
    describer, concepts = Concepts(network, run.encoding, run.sample["train"]), {}
    nodes = concept_nodes(network)
    for done, (depth, node) in enumerate(nodes, 1):
        concept = describer.describe(depth, node)
        clear = [[x.phrase, x.separation] for x in concept.contrasts[:4] if x.separation >= CLEAR]
        raises = encoding.outcome_level(concept.output if len(encoding.outputs) > 1 else 1)
        concepts[f"{depth}:{node}"] = {
            "description": concept.description,
            "hears": listed(concept.heard, most=4),
            "contrasts": clear,
            "raises": raises,
        }
        progress.update("Describing concepts", done, len(nodes))
    return {
        "features": [asdict(feature) for feature in encoding.features],
        **{key: getattr(encoding, key) for key in ("task", "subjects", "outputs", "unit")},
        "offset": encoding.target_offset,
        "factors": encoding.objective.has_factors,
        "meaning": encoding.output_meaning() if encoding.loss else encoding.target,
        "layers": [_layer(layer, sign) for layer, sign in zip(network.layers, signs, strict=True)],
        "halves": [half.tolist() for half in feature_halves(network.in_double().layers[0])],
        "concepts": concepts,
        "direct": network.direct_nodes,
        "histograms": [{"ends": x.edges[:, [0, -1]].tolist(), "counts": x.counts.tolist()} for x in run.histograms],
    }


def _layer(layer: Layer, signs: Tensor) -> dict[str, Any]:
    basis = layer.basis
    numbers = {"table": layer.table(), "constant": layer.constant, "mean": layer.mean, "variance": layer.var}
    return {
        "voters": layer.voters,
        "targets": layer.targets,
        "kind": basis.kind,
        "options": basis.options(),
        "signs": "".join("-0+"[int(sign) + 1] for sign in signs.flatten().tolist()),
        "arrays": {
            name: {"shape": list(tensor.shape), "data": packed(tensor)}
            for name, tensor in {**basis.state_dict(), **numbers}.items()
        },
    }


def offered_rows(run: VotingRun, rows: Rows) -> list[dict[str, Any]]:
    """A few rows of each kind that a reader asks about."""
    logits = rows.logits_of(run.network)
    if run.encoding.classes:
        sureness, predicted = run.encoding.objective.link(logits).max(1)
        order = sureness.argsort(descending=True, stable=True)
        right, wrong = order[(predicted == rows.labels)[order]], order[(predicted != rows.labels)[order]]
        # Each class's surest row comes before any class's second surest.
        turn = torch.nn.functional.one_hot(predicted[right], len(run.encoding.classes)).cumsum(0)
        varied = right[turn.gather(1, predicted[right, None])[:, 0].argsort(stable=True)]
        kinds = {"Confident and right": varied, "Doubtful": order.flip(0), "Wrong": wrong}
    else:
        predicted = run.encoding.objective.link(logits)[:, 0]
        by_error, by_size = (predicted - rows.labels).abs().argsort(stable=True), predicted.argsort(stable=True)
        ends = torch.stack([by_size.flip(0), by_size], 1).flatten()
        kinds = {"Close": by_error, "Highest and lowest": ends, "Far off": by_error.flip(0)}
    labels = rows.per_unit(run.encoding.objective).labels  # the page predicts for one unit of exposure
    return [
        {"kind": kind, "number": int(rows.numbers[n]), "label": labels[n].item(), "values": packed(rows.values[n])}
        for kind, chosen in kinds.items()
        for n in chosen[:OFFERED].tolist()
    ]
