"""A layered network in the form in which `assets/model.js` runs it, and `assets/relevance.js` explains it."""

from typing import Any

import torch

from voten.errors import listed
from voten.metrics import Array
from voten.progress import Progress
from voten.report.page import packed
from voten.runs.layered_run import LayeredRun
from voten.training.tensors import as_arrays
from voten.voting.explain.concepts import CLEAR, Concepts, strong_features
from voten.voting.explain.coverage import coverage
from voten.voting.explain.descriptions import combination
from voten.voting.explain.nodes import concept_nodes
from voten.voting.explain.paths import CLEAR_TREND, TREND_POINTS, correlation, decision_paths
from voten.voting.explain.relevance import global_influence
from voten.voting.explain.single_sighted import single_sighted
from voten.voting.explain.stable import feature_halves
from voten.voting.explain.trace import coverage_rows
from voten.voting.network import Layer

THETA_R, THETA_STEPS, COVERED_CLASSES = 0.1, 10, 30  # the global paths whose coverage is measured


def layers_data(run: LayeredRun, progress: Progress) -> dict[str, Any]:
    network = run.network
    return {
        "layers": [_layer(layer, sign) for layer, sign in zip(network.layers, run.signs, strict=True)],
        "halves": [half.tolist() for half in feature_halves(run.in_double.layers[0])],
        "concepts": _concepts(run, progress),
        "coverage": _coverage(run, progress),
        "direct": network.direct_nodes,
        "histograms": [{"ends": x.edges[:, [0, -1]].tolist(), "counts": x.counts.tolist()} for x in run.histograms],
    }


def _layer(layer: Layer, signs: Array) -> dict[str, Any]:
    basis = layer.basis
    live, numbers = layer.live, as_arrays({**basis.state_dict(), "constant": layer.constant})
    return {
        "voters": layer.voters,
        "targets": layer.targets,
        "kind": basis.kind,
        "options": basis.options(),
        "arrays": {name: {"shape": list(x.shape), "data": packed(x)} for name, x in numbers.items()},
        # The others are of live channels alone, since most of a bag's are not.
        "live": ["".join(map(str, own)) for own in live.int().tolist()],
        "votes": packed(layer.table()[live[basis.owner]].numpy()),
        "channels": {
            "mean": packed(layer.mean[live].numpy()),
            "variance": packed(layer.var[live].numpy()),
            "signs": packed(signs[live.numpy()]),
        },
    }


def _concepts(run: LayeredRun, progress: Progress) -> dict[str, Any]:
    """With no rows to check a claim on, their words only name their features."""
    encoding, nodes, influence, described = run.encoding, concept_nodes(run.network), global_influence(run.network), {}
    describer = Concepts(run.network, encoding, run.sample["train"]) if run.sample else None
    for depth, node in nodes:
        strong = strong_features(influence, depth, node)
        words: dict[str, Any] = {"description": combination(encoding, strong), "contrasts": []}
        if describer:
            concept = describer.describe(depth, node)
            words = {
                "description": concept.description,
                "contrasts": [[x.phrase, x.separation] for x in concept.contrasts[:4] if x.separation >= CLEAR],
                "raises": encoding.outcome_level(concept.output if len(encoding.outputs) > 1 else 1),
            }
        mainly = listed([encoding.names[feature] for feature in strong], most=3)
        described[f"{depth}:{node}"] = words | {"mainly": mainly, "trends": _trends(run, depth, node)}
        progress.update("Describing concepts", len(described), len(nodes))
    return described


def _trends(run: LayeredRun, depth: int, node: int) -> Any:
    """`[output]`: 1 if the concept raises that score over its histogram, -1 if it lowers it, and else 0."""
    values = torch.from_numpy(run.histograms[depth].quantiles(node, TREND_POINTS))[:, None]
    trends = correlation(values, single_sighted(run.network, depth, node)(values))
    return (trends.sign() * (trends.abs() >= CLEAR_TREND)).tolist()


def _coverage(run: LayeredRun, progress: Progress) -> dict[str, Any]:
    """`shares` is `[output][step of θs]`. It takes training rows, which the page does not have."""
    network, rows = run.network, coverage_rows(run) if run.sample else None
    if rows is None:
        return {"thetaR": THETA_R, "steps": THETA_STEPS, "shares": None}
    influence, outputs, shares = global_influence(network), min(len(network.outputs), COVERED_CLASSES), []
    for output in range(outputs):
        direct = network.direct_nodes.get(output)
        paths = (decision_paths(influence, output, n / THETA_STEPS, THETA_R, direct) for n in range(THETA_STEPS + 1))
        shares.append([coverage(network, channels, [output], rows) for channels in paths])
        progress.update("Measuring the paths", len(shares), outputs)
    return {"thetaR": THETA_R, "steps": THETA_STEPS, "shares": shares}
