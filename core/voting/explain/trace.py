"""Decision paths, global or for one row, in the user's terms."""

from dataclasses import dataclass
from typing import Any

import pandas as pd
from torch import Tensor

from voten.voting.explain.concepts import Concepts
from voten.voting.explain.nodes import Fitted, Node
from voten.voting.explain.paths import Channel, decision_paths, local_influence, trend_signs, true_target
from voten.voting.explain.relevance import global_influence

COLUMNS = ["class", "layer", "from", "to", "score", "sign", "note"]


@dataclass(frozen=True)
class Edge:
    voter: Node
    target: Node
    influence: float
    sign: int


class Trace:
    """The paths of one row, or the global ones if `row` is None."""

    def __init__(self, run: Fitted, row: Tensor | None, label: str | None, theta_s: float, theta_r: float) -> None:
        network, encoding, sample = run.network, run.encoding, run.sample["train"].values
        self.network, last = network, len(network.layers)
        outputs = [encoding.class_number(label)] if label else list(range(len(network.outputs)))
        notes = [encoding.output_meaning() if len(network.outputs) == 1 else ""] * len(network.outputs)
        if row is None:
            influence = global_influence(network)
            self.signs = trend_signs(network, sample, [x.kind == "categorical" for x in encoding.features])
        else:
            logits, influence = network.logits(row[None]), local_influence(network.in_double(), row.double())
            outputs, self.signs = outputs if label else [int(logits.argmax())], [part.sign() for part in influence]
            chances = encoding.objective.link(logits)[0, -len(notes) :]
            notes = [f"probability of {name}: {p:.3f}" for name, p in zip(encoding.outputs, chances, strict=True)]
            if encoding.task == "regression":
                notes = [f"{encoding.output_meaning()}: {float(logits):.6g}"]
        self.outputs = {encoding.outputs[n]: n for n in (outputs if len(network.outputs) > 1 else [0])}
        self.found = {
            name: decision_paths(influence, n, theta_s, theta_r, network.direct_nodes.get(n))
            for name, n in self.outputs.items()
        }

        concepts = Concepts(network, encoding.features, sample)
        self.labels: dict[Node, tuple[str, str]] = {
            (last, n): (network.outputs[n], notes[n]) for n in self.outputs.values()
        }
        for depth, voter in dict.fromkeys((x.layer, x.voter) for channels in self.found.values() for x in channels):
            if depth:
                note = concepts.describe(depth, voter).description
            else:
                note = "" if row is None else encoding.features[voter].show(float(row[voter]))
            self.labels[depth, voter] = network.layers[depth].voters[voter], note
        self.notes = {name: note for name, note in self.labels.values() if note}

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

    def graph(self, names: list[str]) -> tuple[list[Edge], dict[Node, tuple[str, str]]]:
        """A feature that votes directly gets a box among the concepts, so that no line passes behind them."""
        labels = {node: self.labels[node] for node in ((len(self.network.layers), self.outputs[x]) for x in names)}
        edges = {}
        for channel, score in (item for name in names for item in self.found[name].items()):
            voter, target = (channel.layer, channel.voter), true_target(self.network, channel)
            name, note = self.labels[voter]
            if target[0] > channel.layer + 1:
                voter, note = (1, -1 - channel.voter), f"{note} (direct vote)" if note else "direct vote"
            labels[voter], edges[channel] = (name, note), Edge(voter, target, score, self._sign(channel))
        return list(edges.values()), labels
