"""CPU kernels that take a batch through one layer. Each thread has its own rows, and its own sums.

Concepts are standardised over the whole batch, so the threads meet after each layer. The last one goes forward, through
the loss and back while a block of rows is in the cache.
"""

from typing import Any, NamedTuple

import numpy as np

from voten.compiled.jit import helper, share_of, threaded
from voten.compiled.vectors import (
    aligned,
    converted,
    larger,
    load,
    load_first,
    prefetch,
    smaller,
    store,
    store_first,
    zeros,
)
from voten.voting.kernels import tiles
from voten.voting.kernels.tiles import LANES, TILE, Array, Room
from voten.voting.learn.links import Examples, to_errors

CENTRE, GAIN, MEAN_PULL, PULL_SLOPE = range(4)
SQUARINGS, FARTHEST = 6, 20.0  # see `_squash`


class Nodes(NamedTuple):
    """One layer of nodes, for a batch. Features have only `values`, which are their positions.

    A concept's gradient is `GAIN * (pull − MEAN_PULL − PULL_SLOPE * (value − CENTRE))`, which allows for its part in
    the batch's statistics.
    """

    values: Array  # [row, node]
    pulls: Array  # [row, node]: the gradient by the standardised value
    statistics: Array  # [4, node]
    sums: (
        Array  # [thread, 2, node]: forward, of the values and their squares; back, of pulls and pull × (value − centre)
    )

    @classmethod
    def of(cls, rows: int, width: int, threads: int) -> "Nodes":
        values, pulls = aligned((2, rows, width))
        return cls(values, pulls, np.zeros((4, width), np.float32), np.zeros((threads, 2, width)))


class Batch(NamedTuple):
    examples: Examples
    numbers: Array  # [row]: among the examples
    losses: Array  # [row]


class Channels(NamedTuple):
    offsets: Array
    table: Array  # [slot, target]
    strips: Array  # the same, as `tiles.as_strips` cuts it
    constant: Array  # [target]
    gradient: Array  # [thread, slot, target]


@helper
def _squash(standard: Any) -> Any:
    """The sigmoid, good to 1e-6. exp(x) is Taylor's series at x/64, squared six times."""
    x = smaller(FARTHEST, larger(-FARTHEST, standard)) * (-1 / 2**SQUARINGS)
    power = (((((x * (1 / 720) + 1 / 120) * x + 1 / 24) * x + 1 / 6) * x + 1 / 2) * x + 1) * x + 1
    for _ in range(SQUARINGS):
        power *= power
    return 1 / (1 + power)


@helper
def _locate(voters: Nodes, offsets: Array, start: int, stop: int, first: int, slot: Array, way: Array) -> None:
    count, width = min(TILE, len(offsets) - 1 - first), voters.values.shape[1]
    if not len(voters.pulls):
        tiles.locate(offsets, first, count, voters.values[start:stop], first, slot, way)
        return
    zero = zeros(way, TILE)
    centre = load_first(voters.statistics, CENTRE * width + first, zero, count)
    gain = load_first(voters.statistics, GAIN * width + first, zero, count)
    last = tiles.last_slots(offsets, first, count, zero)
    for row in range(start, stop):
        # Tiles cut across the rows, in an order that the CPU would not foresee.
        prefetch(voters.values, row * width + first + TILE)
        prefetch(voters.pulls, row * width + first)
        value = load_first(voters.values, row * width + first, zero, count)
        store(way, (row - start) * TILE, last * _squash((value - centre) * gain))
    tiles.locate(offsets, first, count, way[: stop - start], 0, slot, way)


@helper
def _add_moments(values: Array, sums: Array) -> None:
    """In double precision, so that the variance does not cancel."""
    single, zero, width = zeros(values, LANES), zeros(sums, LANES), values.shape[1]
    for row in range(len(values)):
        for node in range(0, width, LANES):
            value = converted(load(values, row * width + node, single), zero)
            store(sums, node, load(sums, node, zero) + value)
            store(sums, width + node, load(sums, width + node, zero) + value * value)


@helper
def _gradients_of(nodes: Nodes, start: int, out: Array) -> None:
    """Of the concepts' values, for the rows from `start` on."""
    zero, width, statistics = zeros(out, LANES), out.shape[1], nodes.statistics
    for row in range(len(out)):
        for node in range(0, width, LANES):
            cell = (start + row) * width + node
            distance = load(nodes.values, cell, zero) - load(statistics, CENTRE * width + node, zero)
            common = load(statistics, MEAN_PULL * width + node, zero)
            common += distance * load(statistics, PULL_SLOPE * width + node, zero)
            gain = load(statistics, GAIN * width + node, zero)
            store(out, row * width + node, gain * (load(nodes.pulls, cell, zero) - common))


@helper
def _pull(voters: Nodes, offsets: Array, start: int, stop: int, first: int, room: Room, thread: int) -> None:
    """From a tile's slopes, back through the sigmoid."""
    slot, way, sums = room.slot[thread, first // TILE], room.way[thread, first // TILE], voters.sums[thread]
    count, width, zero = min(TILE, len(offsets) - 1 - first), voters.values.shape[1], zeros(way, TILE)
    whole, partial = zeros(slot, TILE), room.partial[thread]
    starts = converted(load_first(offsets, first, zeros(offsets, TILE), count), whole)
    centre = load_first(voters.statistics, CENTRE * width + first, zero, count)
    per_slot, total, along = 1 / tiles.last_slots(offsets, first, count, zero), zero, zero
    for row in range(start, stop):
        cell, own = row * width + first, (row - start) * TILE
        position = converted(load(slot, own, whole) - starts, zero) + load(way, own, zero)
        pull = tiles.summed(partial, row - start) * position * (1 - position * per_slot)
        store_first(voters.pulls, cell, pull, count)
        total += pull
        along += pull * (load_first(voters.values, cell, zero, count) - centre)
    double = zeros(sums, TILE)
    store_first(sums, first, load_first(sums, first, double, count) + converted(total, double), count)
    store_first(sums, width + first, load_first(sums, width + first, double, count) + converted(along, double), count)


@threaded
def take_rows(
    thread: int,
    threads: int,
    voters: Nodes,
    channels: Channels,
    targets: Nodes,
    batch: Batch,
    forward: bool,
    back: bool,
    blocks: Array,
    room: Room,
) -> None:
    """`forward` fills the targets' values. `back` fills the table's gradient and the voters' pulls.

    With both, the targets are the outputs, and the batch's losses are filled. `blocks` is `[thread, row, target]`.
    """
    offsets, voter_count, gradient = channels.offsets, len(channels.offsets) - 1, channels.gradient[thread]
    begin, end = share_of(len(batch.numbers), thread, threads)
    if back:
        for cell in range(0, gradient.size, LANES):
            store(gradient, cell, zeros(gradient, LANES))
    for start in range(begin, end, blocks.shape[1]):
        stop = min(start + blocks.shape[1], end)
        weights = blocks[thread, : stop - start]
        totals = weights if back else targets.values[start:stop]
        if forward:
            tiles.fill_rows(totals, channels.constant)
        for first in range(0, voter_count, TILE):
            slot, way = room.slot[thread, first // TILE], room.way[thread, first // TILE]
            _locate(voters, offsets, start, stop, first, slot, way)
            if forward:
                tiles.add_votes(channels.strips, slot, way, min(TILE, voter_count - first), totals)
        if not back:
            _add_moments(totals, targets.sums[thread])
            continue

        if forward:
            to_errors(batch.examples, batch.numbers[start:stop], len(batch.numbers), weights, batch.losses[start:])
        else:
            _gradients_of(targets, start, weights)
        for first in range(0, voter_count, TILE):
            slot, way = room.slot[thread, first // TILE], room.way[thread, first // TILE]
            count = min(TILE, voter_count - first)
            if len(voters.pulls):
                tiles.both_gradients(channels.table, offsets, first, count, slot, way, weights, gradient, room, thread)
                _pull(voters, offsets, start, stop, first, room, thread)
            else:
                tiles.scatter(slot, way, count, weights, gradient)


def standardise(nodes: Nodes, floor: float) -> None:
    """After the way forward."""
    mean, square = _taken(nodes)
    nodes.statistics[CENTRE], nodes.statistics[GAIN] = mean, (np.maximum(square - mean**2, 0) + floor) ** -0.5


def balance(nodes: Nodes) -> None:
    """After the way back."""
    mean, along = _taken(nodes)
    nodes.statistics[MEAN_PULL], nodes.statistics[PULL_SLOPE] = mean, along * nodes.statistics[GAIN] ** 2


def _taken(nodes: Nodes) -> Array:
    """The means of what the threads have summed. That leaves the sums at 0."""
    means: Array = nodes.sums.sum(0) / len(nodes.values)
    nodes.sums[:] = 0
    return means
