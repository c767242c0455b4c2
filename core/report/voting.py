"""A voting network in the form in which `assets/model.js` runs it, and `assets/relevance.js` explains it."""

from dataclasses import asdict
from typing import Any

import numpy as np

from voten.errors import listed
from voten.metrics import Array
from voten.progress import Progress
from voten.report.effects import is_whole
from voten.report.page import packed
from voten.runs.voting_run import VotingRun
from voten.scorer.shapley import shapley_weights
from voten.voting.explain.concepts import CLEAR, Concepts
from voten.voting.explain.coverage import coverage
from voten.voting.explain.expectations import Expectations
from voten.voting.explain.nodes import concept_nodes
from voten.voting.explain.paths import CLEAR_TREND, decision_paths
from voten.voting.explain.relevance import global_influence
from voten.voting.explain.stable import feature_halves
from voten.voting.explain.trace import coverage_rows
from voten.voting.network import Layer

THETA_R, THETA_STEPS, COVERED_CLASSES = 0.1, 10, 30  # the global paths whose coverage is measured
SHIFTS, FEWEST_SHIFTS, ALL_SHIFTS = 256, 32, 100_000  # for one subset of a concept's features, and for all


def network_data(run: VotingRun, progress: Progress) -> dict[str, Any]:
    network, features, sample = run.network, run.encoding.features, run.sample["train"].values
    return {
        "features": [
            asdict(feature) | {"whole": is_whole(feature, column), "codes": feature.codes.tolist()}
            for feature, column in zip(features, sample.numpy().T, strict=True)
        ],
        "layers": [_layer(layer, sign) for layer, sign in zip(network.layers, run.signs, strict=True)],
        "halves": [half.tolist() for half in feature_halves(run.in_double.layers[0])],
        "shapley": _shapley(run) if run.glass else None,
        "concepts": _concepts(run, progress),
        "coverage": _coverage(run, progress),
        "direct": network.direct_nodes,
        "histograms": [{"ends": x.edges[:, [0, -1]].tolist(), "counts": x.counts.tolist()} for x in run.histograms],
    }


def _layer(layer: Layer, signs: Array) -> dict[str, Any]:
    basis = layer.basis
    live, numbers = layer.live, {**basis.state_dict(), "constant": layer.constant}
    return {
        "voters": layer.voters,
        "targets": layer.targets,
        "kind": basis.kind,
        "options": basis.options(),
        "arrays": {name: {"shape": list(tensor.shape), "data": packed(tensor)} for name, tensor in numbers.items()},
        # The others are of live channels alone, since most of a bag's are not.
        "live": ["".join(map(str, own)) for own in live.int().tolist()],
        "votes": packed(layer.table()[live[basis.owner]]),
        "channels": {
            "mean": packed(layer.mean[live]),
            "variance": packed(layer.var[live]),
            "signs": packed(signs[live.numpy()]),
        },
    }


def _concepts(run: VotingRun, progress: Progress) -> dict[str, Any]:
    encoding, nodes, described = run.encoding, concept_nodes(run.network), {}
    describer = Concepts(run.network, encoding, run.sample["train"])
    for depth, node in nodes:
        concept = describer.describe(depth, node)
        described[f"{depth}:{node}"] = {
            "description": concept.description,
            "hears": listed(concept.heard, most=3),
            "contrasts": [[x.phrase, x.separation] for x in concept.contrasts[:4] if x.separation >= CLEAR],
            "raises": encoding.outcome_level(concept.output if len(encoding.outputs) > 1 else 1),
            "trends": (concept.trends.sign() * (concept.trends.abs() >= CLEAR_TREND)).tolist(),
        }
        progress.update("Describing concepts", len(described), len(nodes))
    return described


def _coverage(run: VotingRun, progress: Progress) -> dict[str, Any]:
    """`shares` is `[output][step of θs]`. It takes training rows, which the page does not have."""
    network, rows, shares = run.network, coverage_rows(run), []
    influence, outputs = global_influence(network), min(len(network.outputs), COVERED_CLASSES)
    for output in range(outputs):
        direct = network.direct_nodes.get(output)
        paths = (decision_paths(influence, output, n / THETA_STEPS, THETA_R, direct) for n in range(THETA_STEPS + 1))
        shares.append([coverage(network, channels, [output], rows) for channels in paths])
        progress.update("Measuring the paths", len(shares), outputs)
    return {"thetaR": THETA_R, "steps": THETA_STEPS, "shares": shares}


def _shapley(run: VotingRun) -> dict[str, Any]:
    """What the background rows add to a concept's value, for each subset of its features that is known."""
    background = run.sample["train"].values.double()
    parts, concepts = Expectations(run.in_double, run.background), []
    subsets = sum(len(own.members) for own in parts.tables.values())
    bins = int(np.clip(ALL_SHIFTS // max(1, subsets), FEWEST_SHIFTS, SHIFTS))
    for node, own in parts.tables.items():
        votes = parts.votes(node, background[:, parts.heard[node]]).numpy()
        concepts.append(
            {
                "node": node,
                "features": parts.heard[node],
                "mean": parts.mean_votes[1][node].tolist(),
                "shares": shapley_weights(own.members).tolist(),
                "shifts": [packed(_pooled(votes[:, ~known].sum(1), bins)) for known in own.members],
            }
        )
    return {
        "concepts": concepts,
        "directMeans": {output: parts.mean_votes[0][:, node].tolist() for output, node in parts.direct.items()},
        "base": (parts.second.constant + parts.mean_votes[1].sum(0)).tolist(),
    }


def _pooled(values: Array, bins: int) -> Array:
    """`[bin, 2]`: the mean of the values in each bin, and their share. Only a bend within a bin is lost."""
    places = ((values - values.min()) / (np.ptp(values) or 1) * (bins - 1)).astype(int)
    counts, totals = np.bincount(places), np.bincount(places, values)
    return np.column_stack([totals[counts > 0] / counts[counts > 0], counts[counts > 0] / len(values)])
