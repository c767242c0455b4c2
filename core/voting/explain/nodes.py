"""What the analyses of single nodes and channels share."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import pandas as pd
from torch import Tensor

from voten.errors import unknown
from voten.figures.canvas import draw_note
from voten.figures.curves import draw_curves
from voten.runs.voting_run import Run
from voten.voting.explain.curves import Curve, sample_curve
from voten.voting.network import VotingNetwork
from voten.workflows.relevance import NO_FEATURES

Node = tuple[int, int]  # depth, number
Item = TypeVar("Item")


@dataclass(frozen=True)
class Findings:
    records: list[dict[str, Any]]
    figures: dict[str, Path]  # the main one first
    outputs: dict[str, Path]  # likewise


def in_turns(rankings: list[list[Item]], top: int) -> list[Item]:
    """`top` items in all, shared evenly among the rankings as far as they reach, and in the rankings' order."""
    places = sorted((place, which) for which, ranking in enumerate(rankings) for place in range(len(ranking)))
    return [rankings[which][place] for place, which in sorted(places[:top], key=lambda pair: pair[1])]


def find_node(network: VotingNetwork, name: str, depths: range) -> Node:
    """The node of this name in one of these node layers. An output also answers to its class's name."""
    layers = [network.features, *(layer.targets for layer in network.layers)]
    nodes = {known: (depth, number) for depth in reversed(depths) for number, known in enumerate(layers[depth])}
    for spelling in (name, f"O:{name}"):
        if spelling in nodes:
            return nodes[spelling]
    raise unknown("node", name, sorted(nodes, key=nodes.__getitem__))


def node_curve(run: Run, node: Node, function: Callable[[Tensor], Tensor], series: list[str]) -> Curve:
    depth, number = node
    feature = None if depth else run.encoding.features[number]
    return sample_curve(
        function, run.network.layers[depth].voters[number], series, feature, run.histograms[depth], number
    )


def draw_panels(curves: list[tuple[str, Curve]], unit: str, title: str, path: Path) -> None:
    if curves:
        draw_curves(curves, unit, title, path)
    else:
        draw_note(NO_FEATURES, title, path)


def joined(frames: list[pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    return pd.concat(frames)[columns] if frames else pd.DataFrame(columns=columns)
