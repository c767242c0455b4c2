"""Applying an edit to a glass network.

Flattening and setting change all of a feature's votes, those for concepts too. Were the direct vote alone changed, the
effect would look flat while single rows' scores still moved with the feature.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from sklearn.isotonic import isotonic_regression
from torch import Tensor

from voten.columns.spellings import meaning
from voten.data.dataset import Rows
from voten.data.encoding import Encoding
from voten.errors import VotenError, unknown
from voten.voting.edit.options import Edit
from voten.voting.edit.surgery import (
    add_to_effect,
    cut_range,
    detach,
    just_beyond,
    knots_of,
    level_out,
    mean_over_rows,
    restore_direct_nodes,
    slots_of,
)
from voten.voting.explain.dependence import partial_dependence
from voten.voting.glass import straighten
from voten.voting.monotone import curve_slots, hold, unproved
from voten.voting.network import VotingNetwork
from voten.voting.prune.compaction import compact

FARTHEST = 1e30  # of a range's ends
BALANCING_ROUNDS = 50


def edited(network: VotingNetwork, encoding: Encoding, sample: Rows, edit: Edit) -> tuple[VotingNetwork, Encoding]:
    """A copy, whose vote statistics must be measured again. `sample` holds training rows."""
    editor = Editor(network, encoding, sample, encoding.names.index(edit.feature))
    if edit.action == "remove":
        editor.remove()
    elif edit.action in ("increasing", "decreasing"):
        editor.make_monotone(1 if edit.action == "increasing" else -1)
    else:
        editor.flatten(edit)
    straighten(network := compact(editor.network))
    hold(network, editor.encoding.directions)
    return network, replace(editor.encoding.keep(network.features), offered=tuple(encoding.explained))


def edited_channels(network: VotingNetwork, edits: Sequence[Edit]) -> tuple[list[Tensor], list[Tensor]]:
    """For each layer, masks `[voter, target]` of the channels that must not be cut, and that must not be trained.

    A flat part stays flat while the feature's own curves keep their shapes, or go. An effect that was set also rests on
    the concepts that hear the feature.
    """
    if len(network.layers) != 2 or not edits:
        return [], []
    first, second = network.layers

    def channels_of(*actions: str) -> Tensor:
        names = {edit.feature for edit in edits if edit.action in actions}
        return first.live & torch.tensor([name in names for name in network.features])[:, None]

    hearing = channels_of("set").any(0)
    concepts = hearing & torch.tensor([node in network.concepts(1) for node in range(len(hearing))])
    uncut = [channels_of("set") | (first.live & concepts), second.live & hearing[:, None]]
    return uncut, [uncut[0] | channels_of("flatten"), uncut[1]]


class Editor:
    def __init__(self, parent: VotingNetwork, encoding: Encoding, sample: Rows, number: int) -> None:
        self.parent, self.network, self.encoding, self.sample = parent, parent.frozen(), encoding, sample
        self.number, self.feature = number, encoding.features[number]
        self.column = torch.from_numpy(sample.values[:, number])
        restore_direct_nodes(self.network)
        self.first = self.network.layers[0]

    def flatten(self, edit: Edit) -> None:
        """With a value, the flat part then moves to it."""
        values, met = self._levels(edit) if edit.levels or self.feature.kind != "numeric" else self._range(edit)
        if edit.value is None and len(values) < 2:
            raise VotenError("There is only one value to flatten, so nothing would change. Name more, or use --set.")
        slots = slots_of(self.first, self.number, values)
        few = met.sum() < self.encoding.rarest  # the level of their votes would tell their values
        level_out(self.first, self.number, slots, self.sample[(met & ~few).numpy()])
        if edit.value is not None:
            step = self._step_to(edit.value, edit.label, values[:1])
            add_to_effect(self.network, self.number, slots, step.expand(len(slots), -1))
        if any(unproved(self.network, self.encoding.directions)):
            way = "increasing" if self.feature.direction > 0 else "decreasing"
            raise VotenError(f"With that value, '{edit.feature}' would no longer be {way} for every row.")

    def make_monotone(self, direction: int) -> None:
        """Concepts that could turn the feature's direction stop hearing it. Its direct vote takes over their part."""
        feature, (first, second) = self.feature, self.network.layers
        if feature.kind != "numeric" or len(self.network.outputs) > 1:
            hint = " For two levels, use --flatten or --set, or train with the constraint." * (len(feature.levels) == 2)
            raise VotenError(
                f"Only a numeric feature can be made monotone, and only for two classes or a quantity.{hint}"
            )
        if feature.direction:
            raise VotenError(f"'{feature.name}' is {'increasing' if feature.direction > 0 else 'decreasing'} already.")
        own = direction * first.table.values[curve_slots(first, self.number)]
        turning = [
            node
            for node in self.network.concepts(1)
            if first.live[self.number, node]
            if (own[:, node].diff() < 0).any() or (second.table.values[curve_slots(second, node), 0].diff() < 0).any()
        ]
        detach(self.network, self.number, turning, self.sample)

        knots = knots_of(first, self.number)
        values = torch.cat([knots, torch.tensor(list(self._off_curve().values()))])
        slots = slots_of(first, self.number, values)
        add_to_effect(
            self.network,
            self.number,
            slots,
            self._dependence(self.parent, values) - self._dependence(self.network, values),
        )
        slots, present = slots[: len(knots)], self.sample[self._on_curve().isfinite().numpy()]
        weights = None if present.own_weights is None else present.own_weights / present.own_weights.mean()
        met = slots_of(first, self.number, torch.from_numpy(present.values[:, self.number])) - slots[0]
        rows = np.bincount(met.numpy(), weights, len(knots))
        votes = first.table.values[slots, self.network.direct_nodes[0]].double()
        nearest = isotonic_regression(votes.numpy(), sample_weight=rows + 0.01, increasing=direction > 0)
        add_to_effect(self.network, self.number, slots, (torch.tensor(nearest.copy()) - votes)[:, None])
        features = [replace(x, direction=direction) if x is feature else x for x in self.encoding.features]
        self.encoding = replace(self.encoding, features=features)

    def remove(self) -> None:
        """The mean prediction for the training rows stays as it was."""
        if len(self.encoding.features) == 1:
            raise VotenError(f"'{self.feature.name}' is the model's only feature.")
        detach(self.network, self.number, self.first.live[self.number].nonzero()[:, 0].tolist(), self.sample)
        objective = self.encoding.objective
        wanted, logits = (
            self._mean(torch.from_numpy(objective.link(self.sample.logits_of(self.parent)))),
            self.sample.logits_of(self.network),
        )
        shift = torch.zeros(logits.shape[1], dtype=torch.float64)
        for _ in range(BALANCING_ROUNDS):
            found = self._mean(torch.from_numpy(objective.link(logits + shift.numpy())))
            step = (wanted / found).log() if self.encoding.classes or objective.has_factors else wanted - found
            shift += step.diff() if self.encoding.task == "binary" else step
        self.network.layers[1].constant += shift

    def _mean(self, by_row: Tensor) -> Tensor:
        return mean_over_rows(by_row, self.sample.own_weights)

    def _on_curve(self) -> Tensor:
        return torch.from_numpy(self.feature.on_curve(self.column.numpy()))

    def _dependence(self, network: VotingNetwork, values: Tensor) -> Tensor:
        return torch.from_numpy(partial_dependence(network, self.sample, self.number)(values[:, None].numpy()))

    def _step_to(self, effect: float, label: str | None, value: Tensor) -> Tensor:
        """`[1, output]`: what the direct votes lack for this effect, on the scale of the effects before the edit."""
        encoding, outputs = self.encoding, len(self.network.outputs)
        if encoding.objective.has_factors:
            if effect <= 0:
                raise VotenError(f"This model's effects are factors, so they lie above 0, unlike {effect:g}.")
            effect = math.log(effect)
        now = self._dependence(self.network, value) - self._mean(self._dependence(self.parent, self.column))
        if outputs == 1:
            if label is not None:
                raise VotenError(f"Leave out --class: this model's effects are on the {encoding.output_meaning()}.")
            return effect - now
        if label is None:
            raise VotenError("Each class has an effect of its own. Name one with --class, or in Python with label=.")
        output = encoding.class_number(label)
        return (effect - now[:, [output]]) * (torch.eye(outputs)[output] * outputs - 1) / (outputs - 1)

    def _range(self, edit: Edit) -> tuple[Tensor, Tensor]:
        """The knots that the edit covers, and a mask of the training rows among them."""
        knots = cut_range(self.first, self.number, self._end(edit.low, -1), self._end(edit.high, 1))
        column = self._on_curve()
        low, high = -math.inf if edit.low is None else knots[0], math.inf if edit.high is None else knots[-1]
        return knots, (column >= low) & (column <= high)

    def _end(self, end: float | None, way: int) -> float | None:
        if end is None:
            return None
        end = float(np.float32(np.clip(end - self.feature.offset, -FARTHEST, FARTHEST)))
        return just_beyond(end, way) if end in self.feature.codes else end  # a knot cannot lie at a special value

    def _levels(self, edit: Edit) -> tuple[Tensor, Tensor]:
        """As `_range`. By default they are all levels."""
        if edit.has_range:
            raise VotenError(f"'{edit.feature}' holds levels, which have no range. Name them with --level.")
        levels = {name: float(number) for number, name in enumerate(self.feature.levels)}
        known = self._off_curve() | levels
        loose = {meaning(name): value for name, value in known.items()}
        for name in edit.levels:
            if not known:
                raise VotenError(f"'{edit.feature}' holds numbers, and no special ones. Use --from and --to.")
            if meaning(name) not in loose:
                raise unknown("level", name, known)
        chosen = {known.get(name, loose[meaning(name)]) for name in edit.levels or levels}
        values = torch.tensor(list(chosen))
        return values, torch.isin(self.column, values) | (self.column.isnan() & values.isnan().any())

    def _off_curve(self) -> dict[str, float]:
        """By name: the values that have a vote of their own, beside the knots or the levels."""
        values = [*self.feature.codes.tolist(), *[math.nan] * bool(self.feature.missing)]
        return {self.feature.written(value): value for value in values}
