"""From placed rows to logits, through direct votes and one layer of concepts.

No kernel here or in `step.py` holds the GIL or starts a thread, so several networks learn side by side, and each
repeats exactly. None makes an array either, which would be much of the time to compile it.

Shape:
    table: `[slot, node]`; sums: `[row, node]`; hinges: `[output, hinge, node]`, as `curves.as_hinges` orders them. The
    nodes are one direct node for each output, then the concepts, then idle ones up to a multiple of `LANES`.
"""

from typing import NamedTuple, Self

import numpy as np

from voten.additive.axes import MEAN
from voten.compiled.jit import helper, kernel
from voten.compiled.vectors import (
    aligned,
    converted,
    group_sums,
    larger,
    load,
    load_first,
    read,
    smaller,
    store,
    where_positive,
    zeros,
)
from voten.voting.learn.fused.curves import REACH, Array, as_hinges

LANES = 16
BLOCK = 256  # rows that are predicted together

single = np.float32


def padded(count: int) -> int:
    return -(-count // LANES) * LANES


def among_nodes(of_concepts: Array, outputs: int, width: int) -> Array:
    """`[..., concept]` to `[..., node]`. The other nodes have 0."""
    wide = aligned((*of_concepts.shape[:-1], width))
    wide[..., outputs : outputs + of_concepts.shape[-1]] = of_concepts
    return wide


class Forward(NamedTuple):
    """What a block of rows needs on its way to the logits, and leaves behind. Features are padded, as nodes are."""

    starts: Array  # [feature]: its first slot
    lasts: Array  # [feature]: the last among its own slots that has another after it
    present: Array  # [pattern, feature]: 0 if it is dropped, and casts its mean vote
    kept: Array  # [pattern, node]: a factor on a concept's votes
    cells: Array  # [row, feature]: where the lower slot starts in the table
    ways: Array  # [row, feature]: from there to the next
    sums: Array
    slopes: Array  # [output, row, node]: of each concept's vote

    @classmethod
    def of(cls, rows: int, offsets: Array, outputs: int, present: Array, kept: Array) -> Self:
        features, width = len(offsets) - 1, kept.shape[1]
        span = padded(features)
        starts, lasts, flags = np.zeros(span, np.int32), np.zeros(span, single), np.zeros((len(present), span), single)
        starts[:features], lasts[:features], flags[:, :features] = offsets[:-1], offsets[1:] - offsets[:-1] - 2, present
        cells, ways = np.empty((rows, span), np.int32), np.empty((rows, span), single)
        return cls(starts, lasts, flags, kept, cells, ways, aligned((rows, width)), aligned((outputs, rows, width)))


@helper
def forward(
    ahead: Forward,
    table: Array,
    constants: Array,
    hinges: Array,
    placed: Array,
    rows: Array,
    patterns: Array,
    out: Array,
) -> None:
    """Fill `out[row, output]` with the logits of the rows of these numbers."""
    starts, lasts, present, kept, cells, ways, sums, slopes = ahead
    zero, whole, one = zeros(table, LANES), zeros(cells, LANES), zeros(table, 1)
    features, span, (outputs, count, width) = placed.shape[1], len(starts), hinges.shape
    for row in range(len(rows)):
        source, pattern = read(rows, row) * features, read(patterns, row) * span
        for first in range(0, span, LANES):
            position = load_first(placed, source + first, zero, features - first)
            position = where_positive(load(present, pattern + first, zero), position, MEAN)
            slot = converted(smaller(position, load(lasts, first, zero)), whole)
            store(cells, row * span + first, (load(starts, first, whole) + slot) * width)
            store(ways, row * span + first, position - converted(slot, zero))

    for row in range(len(rows)):
        for lane in range(0, width, LANES):
            lows, rises = load(constants, lane, zero), zero
            for feature in range(row * span, row * span + features):
                cell = read(cells, feature) + lane
                low = load(table, cell, zero)
                lows += low
                rises += read(ways, feature) * (load(table, cell + width, zero) - low)
            store(sums, row * width + lane, lows + rises)

    spacing = single(2 * REACH / max(count, 1))
    for output in range(outputs):
        for row in range(len(rows)):
            total = zero
            for lane in range(0, width, LANES):
                value, vote, slope = load(sums, row * width + lane, zero), zero, zero
                beyond = larger(zero - value, value)
                for cell in range(output * count * width + lane, (output + 1) * count * width, 2 * width):
                    hinge = where_positive(value, load(hinges, cell, zero), load(hinges, cell + width, zero))
                    hinge = where_positive(beyond, hinge, zero)
                    vote += hinge * beyond
                    slope += hinge
                    beyond -= spacing
                factor = load(kept, read(patterns, row) * width + lane, zero)
                total += factor * vote
                cell = (output * len(sums) + row) * width + lane
                store(slopes, cell, factor * where_positive(value, slope, zero - slope))
            store(out, row * outputs + output, group_sums(total, one) + read(sums, row * width + output))


@kernel(nogil=True, _nrt=False)
def _predict(
    ahead: Forward,
    table: Array,
    constants: Array,
    hinges: Array,
    placed: Array,
    rows: Array,
    patterns: Array,
    out: Array,
) -> None:
    for start in range(0, len(rows), len(patterns)):
        forward(ahead, table, constants, hinges, placed, rows[start : start + len(patterns)], patterns, out[start:])


def _without_noise(
    offsets: Array, table: Array, constants: Array, hinges: Array, placed: Array, block: int
) -> tuple[Array, Array]:
    """The logits, and the sums of the last block."""
    rows, outputs, logits = len(placed), len(hinges), np.empty((len(placed), len(hinges)), single)
    ahead = Forward.of(block, offsets, outputs, np.ones((1, placed.shape[1])), np.ones((1, table.shape[1]), single))
    _predict(ahead, table, constants, hinges, placed, np.arange(rows), np.zeros(block, np.int64), logits)
    return logits, ahead.sums


def predict(offsets: Array, table: Array, constants: Array, bends: Array, placed: Array) -> Array:
    """`[row, output]`: the logits. `bends` are the concepts' votes `[output, knot, concept]`."""
    hinges = among_nodes(as_hinges(bends), len(bends), table.shape[1])
    return _without_noise(offsets, table, constants, hinges, placed, BLOCK)[0]


def node_sums(offsets: Array, table: Array, constants: Array, placed: Array) -> Array:
    """`[row, node]`."""
    none = aligned((0, 0, table.shape[1]))
    return _without_noise(offsets, table, constants, none, placed, max(len(placed), 1))[1][: len(placed)]
