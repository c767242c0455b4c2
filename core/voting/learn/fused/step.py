"""The fused step: run forward and backward, apply Adam, and build the tables. `tests/fused_reference.py` defines it.

The shapes are those of `forward.py`. Parameters cost more than rows do, so each feature's are updated and built into
its slots while they are in the cache.
"""

from typing import Any, NamedTuple

import numpy as np

from voten.compiled.jit import helper, kernel
from voten.compiled.vectors import aligned, larger, load, read, smaller, square_root, store, where_positive, zeros
from voten.voting.learn.fused.curves import REACH, SLOPE, Array, ConceptCurves, FeatureCurves, as_hinges
from voten.voting.learn.fused.forward import LANES, Forward, among_nodes, forward
from voten.voting.learn.links import Examples, to_errors

VALUE, MOMENTUM, SQUARE, AVERAGE = range(4)  # what is kept of each parameter
BETA1, BETA2, EPSILON = 0.9, 0.99, 1e-8
CONCEPT_RATE = 0.1  # of the rate, for the concepts' curves

single = np.float32


class Weights(NamedTuple):
    """The first axis of the first three is `VALUE`, `MOMENTUM`, `SQUARE` and `AVERAGE`."""

    features: Array  # [4, slot, node]
    constants: Array  # [4, node]
    concepts: Array  # [4, output, parameter, concept]
    gain: Array  # [feature, node]: a fixed factor on each channel, which is 0 if it is not live


class Draws(NamedTuple):
    """All that is left to chance in some steps. A row's noise is one of a pool of patterns."""

    rows: Array  # [step, row]
    patterns: Array  # [step, row]
    present: Array  # [pattern, feature]: a feature that is dropped casts its mean vote
    kept: Array  # [pattern, concept]: a factor on the concept's votes


class Updates(NamedTuple):
    """Penalties are in units of the rate."""

    rates: Array  # [step]
    age: int  # steps taken before these
    decay: float
    step_penalty: float  # draws each step of a number's curve towards 0
    channel_penalty: float  # draws each channel's standard deviation towards 0
    averaging: float  # how far the average moves towards the values

    def amounts(self) -> Array:
        """`[step, 5]`: Adam's stride, the share that decays, the two penalties, and the averaging."""
        ages, rates = self.age + 1 + np.arange(len(self.rates)), self.rates
        strides = rates * np.sqrt(1 - BETA2**ages) / (1 - BETA1**ages)
        shares = (rates * x for x in (self.decay, self.step_penalty, self.channel_penalty))
        return np.column_stack([strides, *shares, np.maximum(self.averaging, 1 / ages)]).astype(single)


class Backward(NamedTuple):
    """Room for the rest of a step."""

    table: Array
    hinges: Array
    errors: Array  # [row, output]
    for_sums: Array
    for_hinges: Array
    for_slots: Array  # [slot, node], for one feature. As `for_hinges`, it is left at 0


def take_steps(
    curves: FeatureCurves, bending: ConceptCurves, weights: Weights, examples: Examples, draws: Draws, updates: Updates
) -> None:
    """Train `weights` in place, one step for each of `updates.rates`."""
    batch, width, (_, outputs, count, concepts) = draws.rows.shape[1], weights.gain.shape[1], weights.concepts.shape
    ahead = Forward.of(batch, curves.offsets, outputs, draws.present, among_nodes(draws.kept, outputs, width))
    hinges, for_hinges = aligned((2, outputs, count, width))
    errors, for_sums = np.empty((batch, outputs), single), aligned((batch, width))
    table, for_slots = build_table(curves, weights, VALUE), aligned((np.diff(curves.offsets).max(), width))
    back = Backward(table, hinges, errors, for_sums, for_hinges, for_slots)
    wide = weights._replace(concepts=among_nodes(weights.concepts, outputs, width))
    bending = bending._replace(shapes=as_hinges(bending.shapes), held=outputs + bending.held)
    _take_steps(curves, bending, wide, examples, draws.rows, draws.patterns, updates.amounts(), ahead, back)
    weights.concepts[:] = wide.concepts[..., outputs : outputs + concepts]


def build_table(curves: FeatureCurves, weights: Weights, kept: int) -> Array:
    """From the parameters' `VALUE` or their `AVERAGE`."""
    table = aligned(weights.features.shape[1:])
    _build_table(curves, weights.features[kept], weights.gain, table)
    return table


@kernel(nogil=True, _nrt=False)
def _build_table(curves: FeatureCurves, values: Array, gain: Array, table: Array) -> None:
    for feature in range(len(gain)):
        _build_feature(curves, feature, values, gain, single(0), table)


@kernel(nogil=True, _nrt=False)
def _take_steps(
    curves: FeatureCurves,
    bending: ConceptCurves,
    weights: Weights,
    examples: Examples,
    rows: Array,
    patterns: Array,
    amounts: Array,
    ahead: Forward,
    back: Backward,
) -> None:
    (features, constants, concepts, gain), (table, hinges, errors, for_sums, for_hinges, for_slots) = weights, back
    zero, width = zeros(table, LANES), table.shape[1]
    for step in range(len(amounts)):
        stride, decay, step_penalty = read(amounts, 5 * step), read(amounts, 5 * step + 1), read(amounts, 5 * step + 2)
        channel_penalty, averaging = read(amounts, 5 * step + 3), read(amounts, 5 * step + 4)
        _build_hinges(bending.shapes, concepts, hinges)
        forward(ahead, table, constants[VALUE], hinges, examples.placed, rows[step], patterns[step], errors)
        to_errors(examples, rows[step], len(errors), errors, None)
        _back_through_concepts(ahead, patterns[step], errors, for_sums, for_hinges)
        slower = stride * single(CONCEPT_RATE), decay * single(CONCEPT_RATE), averaging
        _update_concepts(bending, concepts, for_hinges, slower)
        for lane in range(0, width, LANES):
            pull = zero
            for cell in range(lane, for_sums.size, width):
                pull += load(for_sums, cell, zero)
            _adam(constants, lane, width, pull, (stride, decay, averaging), single(0))
        for feature in range(len(gain)):
            _back_to_slots(ahead, feature, read(curves.offsets, feature), for_sums, for_slots)
            _update_feature(curves, feature, features, gain, for_slots, (stride, decay, averaging), step_penalty)
            _build_feature(curves, feature, features[VALUE], gain, channel_penalty, table)


@helper
def _build_hinges(shapes: Array, concepts: Array, hinges: Array) -> None:
    """`shapes` is `[parameter, hinge]`."""
    zero, (outputs, count, width) = zeros(hinges, LANES), hinges.shape
    for output in range(outputs):
        for hinge in range(count):
            for lane in range(output * count * width, (output * count + 1) * width, LANES):
                total = zero
                for parameter in range(count):
                    total += read(shapes, parameter * count + hinge) * load(concepts, lane + parameter * width, zero)
                store(hinges, lane + hinge * width, total)


@helper
def _build_feature(curves: FeatureCurves, feature: int, values: Array, gain: Array, less: Any, table: Array) -> None:
    """Write one feature's slots of the table. Each channel's standard deviation becomes so much `less`."""
    offsets, curve_starts, ordered, _, scale, ramp, share = curves
    start, first, end = read(offsets, feature), read(curve_starts, feature), read(offsets, feature + 1)
    zero, carry, width = zeros(table, LANES), single(ordered[feature]), table.shape[1]
    for lane in range(0, width, LANES):
        slope, factor = load(values, (start + SLOPE) * width + lane, zero), load(gain, feature * width + lane, zero)
        on_curve, off_mean, off_square = single(1), zero, zero
        for slot in range(start, first):
            vote = factor * (read(scale, slot) * load(values, slot * width + lane, zero))
            store(table, slot * width + lane, vote)
            on_curve -= read(share, slot)
            off_mean += read(share, slot) * vote
            off_square += read(share, slot) * vote * vote
        running, mean, square = zero, zero, zero
        for slot in range(first, end):
            running = read(scale, slot) * load(values, slot * width + lane, zero) + carry * running
            vote = factor * (running + read(ramp, slot) * slope)
            store(table, slot * width + lane, vote)
            mean += read(share, slot) * vote
            square += read(share, slot) * vote * vote
        variance = off_square + larger(zero + on_curve, 0) * (square - mean * mean) - off_mean * off_mean
        left = larger(1 - less / square_root(larger(variance, zero) + EPSILON**2), zero)
        for slot in range(start, end):
            cell = slot * width + lane
            store(table, cell, left * (load(table, cell, zero) - (mean if slot >= first else zero)))
            store(values, cell, left * load(values, cell, zero))


@helper
def _back_through_concepts(ahead: Forward, patterns: Array, errors: Array, for_sums: Array, for_hinges: Array) -> None:
    zero, (outputs, count, width) = zeros(for_sums, LANES), for_hinges.shape
    kept, sums, slopes, spacing = ahead.kept, ahead.sums, ahead.slopes, single(2 * REACH / count)
    for row in range(len(errors)):
        for lane in range(0, width, LANES):
            value, total = load(sums, row * width + lane, zero), zero
            for output in range(outputs):
                error, beyond = read(errors, row * outputs + output), larger(zero - value, value)
                total += error * load(slopes, (output * len(errors) + row) * width + lane, zero)
                pull = error * load(kept, read(patterns, row) * width + lane, zero)
                above = where_positive(value, pull, zero)
                for cell in range(output * count * width + lane, (output + 1) * count * width, 2 * width):
                    store(for_hinges, cell, load(for_hinges, cell, zero) + above * beyond)
                    store(for_hinges, cell + width, load(for_hinges, cell + width, zero) + (pull - above) * beyond)
                    beyond = larger(beyond - spacing, zero)
            store(for_sums, row * width + lane, total)
        for output in range(outputs):
            store(for_sums, row * width + output, read(errors, row * outputs + output))


@helper
def _back_to_slots(ahead: Forward, feature: int, start: int, for_sums: Array, for_slots: Array) -> None:
    cells, ways, zero, (rows, width) = ahead.cells, ahead.ways, zeros(for_sums, LANES), for_sums.shape
    for lane in range(0, width, LANES):
        for row in range(rows):
            cell = read(cells, row * cells.shape[1] + feature) - start * width + lane
            pull = load(for_sums, row * width + lane, zero)
            upper = read(ways, row * cells.shape[1] + feature) * pull
            store(for_slots, cell, load(for_slots, cell, zero) + (pull - upper))
            store(for_slots, cell + width, load(for_slots, cell + width, zero) + upper)


@helper
def _adam(state: Array, cell: int, cells: int, pull: Any, amounts: tuple[Any, Any, Any], threshold: Any) -> None:
    """For a vector of `state[4, cells]`. The values also move by up to `threshold` towards 0."""
    stride, decay, averaging = amounts
    momentum = BETA1 * load(state, MOMENTUM * cells + cell, pull) + (1 - BETA1) * pull
    square = BETA2 * load(state, SQUARE * cells + cell, pull) + (1 - BETA2) * (pull * pull + EPSILON**2)
    value = (single(1) - decay) * load(state, cell, pull) - stride * momentum / square_root(square)
    value -= smaller(larger(value, -threshold), threshold)
    average = load(state, AVERAGE * cells + cell, pull)
    store(state, cell, value)
    store(state, MOMENTUM * cells + cell, momentum)
    store(state, SQUARE * cells + cell, square)
    store(state, AVERAGE * cells + cell, average + averaging * (value - average))


@helper
def _update_feature(
    curves: FeatureCurves, feature: int, state: Array, gain: Array, for_slots: Array, amounts: Any, penalty: Any
) -> None:
    """From the last slot down, since a step lifts all later slots. A constraint stops slopes and steps at 0."""
    offsets, curve_starts, ordered, directions, scale, ramp, share = curves
    start, first, end = read(offsets, feature), read(curve_starts, feature), read(offsets, feature + 1)
    zero, width = zeros(state, LANES), state.shape[2]
    carry, direction = single(ordered[feature]), read(directions, feature)
    for lane in range(0, width, LANES):
        factor, total, running, slope = load(gain, feature * width + lane, zero), zero, zero, zero
        for slot in range(first - start, end - start):
            total += load(for_slots, slot * width + lane, zero)
        for slot in range(end - 1, start - 1, -1):
            own, on_curve = (slot - start) * width + lane, single(slot >= first)
            pull = factor * (load(for_slots, own, zero) - on_curve * read(share, slot) * total)
            running = pull + on_curve * carry * running
            slope += read(ramp, slot) * pull
            store(for_slots, own, read(scale, slot) * running)
        store(for_slots, SLOPE * width + lane, slope)
    for cell in range(start * width, end * width, LANES):
        threshold = carry * penalty if cell >= first * width else single(0)
        _adam(state, cell, state.size // 4, load(for_slots, cell - start * width, zero), amounts, threshold)
        store(for_slots, cell - start * width, zero)
    for cell in range(start * width, end * width if direction else 0, LANES):
        if cell >= first * width or cell // width == start + SLOPE:
            store(state, cell, direction * larger(direction * load(state, cell, zero), zero))


@helper
def _update_concepts(bending: ConceptCurves, state: Array, for_hinges: Array, amounts: Any) -> None:
    """Each falling piece of a held concept's curve is then made flat. With constraints there is one output."""
    shapes, rises, from_rises, held = bending
    zero, (outputs, count, width) = zeros(state, LANES), for_hinges.shape
    for output in range(outputs):
        for lane in range(output * count * width, (output * count + 1) * width, LANES):
            for parameter in range(count):
                pull = zero
                for hinge in range(count):
                    pull += read(shapes, parameter * count + hinge) * load(for_hinges, lane + hinge * width, zero)
                _adam(state, lane + parameter * width, for_hinges.size, pull, amounts, single(0))
            for hinge in range(count):
                store(for_hinges, lane + hinge * width, zero)
    for number in range(len(held)):
        for piece in range(count):
            node, rise = read(held, number), single(0)
            for parameter in range(count):
                rise += read(state, parameter * width + node) * read(rises, parameter * count + piece)
            for parameter in range(count if rise < 0 else 0):
                cell = parameter * width + node
                store(state, cell, read(state, cell) - rise * read(from_rises, piece * count + parameter))
