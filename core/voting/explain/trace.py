"""Decision paths, global or for one row, in the user's terms."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import torch

from voten.errors import listed
from voten.explaining.attribution import Explainer
from voten.explaining.weighting import spread_by_weight
from voten.metrics import Array
from voten.voting.explain.concepts import descriptions
from voten.voting.explain.coverage import coverage, unseen_features
from voten.voting.explain.explainer import RuleExplainer
from voten.voting.explain.nodes import Fitted, Node
from voten.voting.explain.paths import Channel, decision_paths, local_influence, true_target
from voten.voting.explain.relevance import global_influence

COLUMNS = ["class", "layer", "from", "to", "score", "sign", "note"]
MOST_BOXES, SAMPLE_ROWS = 40, 1000  # in a column of a figure; and for its coverage


@dataclass(frozen=True)
class Edge:
    voter: Node
    target: Node
    influence: float
    sign: int


@dataclass(frozen=True)
class Graph:
    edges: list[Edge]
    labels: dict[Node, tuple[str, str]]  # a name and a note
    coverage: float | None  # None with no rows to measure it on
    unseen: list[str]  # features that matter and are not in it
    left_out: int  # kept channels for which it has no room

    @property
    def caveat(self) -> str:
        text = "The drawn channels are only a part of the model. It takes the training rows to say how large."
        if self.coverage is not None:
            text = f"The drawn channels account for {self.coverage:.0%} of the model's score."
        if self.unseen:
            text += f" These matter too, but are not drawn: {listed(self.unseen, most=8)}."
        return f"{text} There is no room for {self.left_out:,} weaker channels." if self.left_out else text


def coverage_rows(run: Fitted) -> Array:
    return spread_by_weight(run.sample["train"], run.network.affordable(SAMPLE_ROWS))


class Trace:
    """The paths of one row, or the global ones if `row` is None."""

    def __init__(self, run: Fitted, row: Array | None, label: str | None, theta_s: float, theta_r: float) -> None:
        row = None if row is None else run.inputs(row[None])[0]
        self.run, self.network, self.row = run, run.network, row
        network, encoding = run.network, run.encoding
        outputs = [encoding.class_number(label)] if label else list(range(len(network.outputs)))
        if row is None:
            influence = global_influence(network)
            self.signs = run.signs
        else:
            influence = local_influence(network.in_double(), torch.from_numpy(row).double())
            self.signs = [part.sign().numpy() for part in influence]
            outputs = outputs if label else [int(network.logits(row[None]).argmax())]
        self.outputs = {encoding.outputs[n]: n for n in (outputs if len(network.outputs) > 1 else [0])}
        self.found = {
            name: decision_paths(influence, n, theta_s, theta_r, network.direct_nodes.get(n))
            for name, n in self.outputs.items()
        }
        self.labels = self._labels()
        self.notes = {name: note for name, note in self.labels.values() if note}

    def _labels(self) -> dict[Node, tuple[str, str]]:
        """Each node on the paths, with its name and a note."""
        network, encoding, row = self.network, self.run.encoding, self.row
        labels = {(len(network.layers), n): (network.outputs[n], self._output_note(n)) for n in self.outputs.values()}
        describe = descriptions(self.run)
        for depth, voter in dict.fromkeys((x.layer, x.voter) for channels in self.found.values() for x in channels):
            if depth:
                note = describe(depth, voter)
            else:
                columns = map(encoding.names.index, self.run.interactions.get(name := encoding.names[voter], [name]))
                note = "" if row is None else ", ".join(encoding.features[x].show(float(row[x])) for x in columns)
            labels[depth, voter] = network.layers[depth].voters[voter], note
        return labels

    def _output_note(self, output: int) -> str:
        encoding = self.run.encoding
        if self.row is None:
            return encoding.output_meaning() if len(encoding.outputs) == 1 else ""
        value = encoding.objective.link(self.network.logits(self.row[None]))[0, -len(encoding.outputs) :][output]
        if encoding.classes:
            return f"probability of {encoding.outputs[output]}: {value:.3f}"
        return f"{encoding.output_meaning()}: {encoding.show_score(float(value) + encoding.target_offset, 6)}"

    @cached_property
    def _explainer(self) -> Explainer:
        return RuleExplainer(self.network, "stable")

    def _sign(self, channel: Channel) -> int:
        return int(self.signs[channel.layer][channel.voter, channel.target])

    def records(self, name: str) -> list[dict[str, Any]]:
        """`layer`, `from`, `to`, `score` and `sign` of each channel that is kept for this class."""
        records = []
        for channel, score in self.found[name].items():
            voter, target = (channel.layer, channel.voter), true_target(self.network, channel)
            ends = {"from": self.labels[voter][0], "to": self.labels[target][0]}
            records.append({"layer": channel.layer, **ends, "score": score, "sign": self._sign(channel)})
        return records

    def frame(self) -> pd.DataFrame:
        lines = [{"class": x, **y, "note": self.notes.get(y["from"], "")} for x in self.found for y in self.records(x)]
        return pd.DataFrame(lines, columns=COLUMNS)

    def graph(self, names: list[str]) -> Graph:
        """The paths to these classes. A direct vote starts among the concepts, so that no line passes behind them."""
        outputs, last = [self.outputs[name] for name in names], len(self.network.layers)
        kept = {channel: score for name in names for channel, score in self.found[name].items()}
        labels = {(last, output): self.labels[last, output] for output in outputs}
        edges = {}
        for depth in reversed(range(last)):
            into = [x for x in kept if (target := true_target(self.network, x)) in labels and target[0] == depth + 1]
            for channel in sorted(into, key=lambda channel: -abs(kept[channel])):
                name, note = self.labels[channel.layer, channel.voter]
                voter = (depth, channel.voter)
                if channel.layer < depth:
                    voter, note = (depth, -1 - channel.voter), f"{note} (direct vote)" if note else "direct vote"
                if voter in labels or sum(node[0] == depth for node in labels) < MOST_BOXES:
                    labels[voter] = name, note
                    edges[channel] = Edge(voter, true_target(self.network, channel), kept[channel], self._sign(channel))

        if self.row is None and not self.run.sample:
            sizes, covered = self.run.importances, None
        else:
            rows = coverage_rows(self.run) if self.row is None else self.row[None]
            subjects = outputs if len(self.network.outputs) > 1 else [1]
            found = [np.abs(self._explainer(rows, np.full(len(rows), x)).values).mean(0) for x in subjects]
            sizes, covered = np.sum(found, 0), coverage(self.network, edges, outputs, rows)
        unseen = [self.network.features[feature] for feature in unseen_features(sizes, edges)]
        return Graph(list(edges.values()), labels, covered, unseen, len(kept) - len(edges))
