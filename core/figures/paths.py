"""Decision paths as a layered graph."""

import textwrap
from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from voten.figures.canvas import NEGATIVE, NEUTRAL, PALE, POSITIVE, canvas, shorten
from voten.voting.explain.nodes import Node
from voten.voting.explain.trace import Edge, Graph

COLOURS = {1: POSITIVE, -1: NEGATIVE, 0: "#8C8C8C"}
MEANINGS = {
    "local": {1: "vote above its mean", -1: "vote below its mean"},
    "global": {1: "vote rises with the voter", -1: "vote falls with the voter", 0: "levels, or neither"},
}
BOX, GAP = 2.7, 1.4  # inches: a node's width, and the space between layers
NAME_WIDTH, NOTE_WIDTH = 35, 48  # characters


def draw_paths(graph: Graph, title: str, path: Path | None, *, local: bool) -> Figure:
    edges, labels = graph.edges, graph.labels
    columns = order_nodes(edges, list(labels))
    texts = {
        node: (
            textwrap.wrap(shorten(name, 3 * NAME_WIDTH), NAME_WIDTH),
            textwrap.wrap(shorten(note, 6 * NOTE_WIDTH), NOTE_WIDTH),
        )
        for node, (name, note) in labels.items()
    }
    heights = {node: 0.08 + 0.135 * len(name) + 0.115 * len(note) for node, (name, note) in texts.items()}
    tall = max(1.2, *(sum(heights[node] + 0.07 for node in column) for column in columns))
    wide = max(6.5, len(columns) * (BOX + GAP) - GAP)
    places: dict[Node, tuple[float, float]] = {}
    for number, column in enumerate(columns):
        space = (tall - sum(heights[node] for node in column)) / len(column)
        bottoms = tall + space / 2 - np.cumsum([heights[node] + space for node in column])
        left = wide - BOX - (len(columns) - 1 - number) * (BOX + GAP)
        places |= {node: (left, bottom) for node, bottom in zip(column, bottoms, strict=True)}

    with canvas(path, title, wide + 0.3, tall + 1.4) as figure:
        axes = figure.subplots()
        axes.set_title(textwrap.fill(graph.caveat, int(14 * wide)), size=9, color=NEUTRAL)
        axes.set(xlim=(-0.05, wide + 0.05), ylim=(0, tall))
        axes.axis("off")
        along = np.linspace(0, 1, 24)
        edges = sorted(edges, key=lambda edge: abs(edge.influence))
        lines = []
        for edge in edges:
            (x0, y0), (x1, y1) = ((places[x][0], places[x][1] + heights[x] / 2) for x in (edge.voter, edge.target))
            lines.append(np.c_[x0 + BOX + (x1 - x0 - BOX) * along, y0 + (y1 - y0) * along**2 * (3 - 2 * along)])
        widths = [_width(edge.influence) for edge in edges]
        colours = [COLOURS[edge.sign] for edge in edges]
        axes.add_collection(
            LineCollection(lines, linewidths=widths, colors=colours, alpha=0.75 if len(edges) < 150 else 0.4)
        )
        for node, (left, bottom) in places.items():
            (name, note), top = texts[node], bottom + heights[node]
            axes.bar(left, heights[node], BOX, bottom, align="edge", color="#F7F7F7", edgecolor=PALE, zorder=3)
            axes.text(left + 0.07, top - 0.05, "\n".join(name), va="top", size=8, weight="bold", zorder=4)
            axes.text(left + 0.07, bottom + 0.04, "\n".join(note), va="bottom", size=7, color=NEUTRAL, zorder=4)
        keys = [(COLOURS[sign], 3.0, text) for sign, text in MEANINGS["local" if local else "global"].items()]
        keys += [(NEUTRAL, _width(share), f"{share:.0%} of the target's influence") for share in (0.1, 0.5)]
        handles = [Line2D([], [], color=colour, linewidth=width, label=text) for colour, width, text in keys]
        figure.legend(handles=handles, loc="outside lower center", ncols=5 if wide > 10 else 3, fontsize=8)
    return figure


def _width(influence: float) -> float:
    return 0.3 + 8 * abs(influence)


def order_nodes(edges: list[Edge], nodes: list[Node]) -> list[list[Node]]:
    """Each layer's nodes from top to bottom. Sweeps move a node to its neighbours' mean; fewest crossings win."""
    columns = [[node for node in nodes if node[0] == depth] for depth in sorted({depth for depth, _ in nodes})]
    neighbours: dict[Node, list[Node]] = {node: [] for node in nodes}
    for edge in edges:
        neighbours[edge.voter].append(edge.target)
        neighbours[edge.target].append(edge.voter)
    best = [list(column) for column in columns]
    for sweep in range(8):
        inward = columns if sweep % 2 else columns[::-1]
        for fixed, moving in pairwise(inward):
            place = {node: number for number, node in enumerate(fixed)}
            means = {node: np.mean([place[x] for x in neighbours[node] if x in place] or [0]) for node in moving}
            moving.sort(key=means.__getitem__)
        if crossings(edges, columns) < crossings(edges, best):
            best = [list(column) for column in columns]
    return best


def crossings(edges: list[Edge], columns: list[list[Node]]) -> int:
    place = {node: number for column in columns for number, node in enumerate(column)}
    count = 0
    for depth in {edge.voter[0] for edge in edges}:
        left, right = np.array([(place[x.voter], place[x.target]) for x in edges if x.voter[0] == depth]).T
        count += int(((left[:, None] < left) & (right[:, None] > right)).sum())
    return count
