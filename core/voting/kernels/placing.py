"""CPU kernels that find where values lie among their knots. Each step takes a block's rows together, as vectors."""

from functools import partial

import numpy as np

from voten.additive.axes import FIRST, MEAN, MISSING
from voten.compiled.jit import helper, kernel, share_of, threaded
from voten.compiled.vectors import larger, load_first, store_first, where_positive, zeros
from voten.voting.kernels.tiles import TILE, Array

BLOCK = 512
FEW_KNOTS = 32  # to pass so many one by one is faster than to search them


@partial(threaded, _nrt=True)
def place_features(
    thread: int,
    threads: int,
    out: Array,
    values: Array,
    knots: Array,
    sizes: Array,
    categorical: Array,
    has_missing: Array,
    special: Array,
) -> None:
    """`FeatureKnots.place_in_torch`, many times faster."""
    for block in range(*share_of((len(values) + BLOCK - 1) // BLOCK, thread, threads)):
        rows = slice(block * BLOCK, (block + 1) * BLOCK)
        given, placed = values[rows], out[rows]
        column, position = np.empty(len(given), out.dtype), np.empty(len(given), out.dtype)
        below = np.empty(len(given), np.uint32)
        for voter in range(given.shape[1]):
            for row in range(len(given)):
                column[row] = given[row, voter]
            first = FIRST
            while first - FIRST < special.shape[1] and not np.isnan(special[voter, first - FIRST]):
                first += 1
            if categorical[voter]:
                _place_levels(position, column, sizes[voter] - first)
            else:
                _place_numbers(position, column, knots[voter, : sizes[voter] - first], first, below)
            for slot in range(FIRST, first):
                for row in range(len(given)):
                    if column[row] == special[voter, slot - FIRST]:
                        position[row] = slot
            missing = out.dtype.type(MISSING if has_missing[voter] else MEAN)
            for row in range(len(given)):
                placed[row, voter] = missing if np.isnan(column[row]) else position[row]


@helper
def _place_levels(out: Array, values: Array, count: int) -> None:
    number = out.dtype.type
    for row in range(len(out)):
        known = (values[row] >= number(0)) & (values[row] < number(count))
        out[row] = np.floor(values[row]) + number(FIRST) if known else number(MEAN)


@helper
def _place_numbers(out: Array, values: Array, knots: Array, first: int, below: Array) -> None:
    """`below` is room for each value's lower knot."""
    if len(knots) < 2:
        for row in range(len(out)):
            out[row] = first
        return
    # Counting every few knots needs no look-up. A binary search then finds the way between two of those.
    stride = 1
    while len(knots) > stride * FEW_KNOTS:
        stride *= 2
    for row in range(len(out)):
        below[row] = 0
    for knot in knots[stride:-1:stride]:
        for row in range(len(out)):
            below[row] += np.uint32(stride) if knot <= values[row] else np.uint32(0)
    last = np.uint32(len(knots) - 2)
    while stride := stride // 2:
        for row in range(len(out)):
            further = np.uint32(min(np.uint32(below[row] + stride), last))
            below[row] = further if knots[further] <= values[row] else below[row]
    later = knots[1:]
    for row in range(len(out)):
        low, high, value = knots[below[row]], later[below[row]], values[row]
        value = low if value < low else value
        value = high if value > high else value
        out[row] = out.dtype.type(np.int32(below[row] + first)) + (value - low) / (high - low)


@partial(threaded, _nrt=True, fastmath={"contract"})
def add_up_lines(
    thread: int, threads: int, out: Array, values: Array, knots: Array, offsets: Array, votes: Array
) -> None:
    """The sum of plain numbers' `votes` `[slot]`, with no look-up: each piece adds the part that is passed."""
    number = out.dtype.type
    for block in range(*share_of((len(values) + BLOCK - 1) // BLOCK, thread, threads)):
        given = values[block * BLOCK : (block + 1) * BLOCK]
        total = np.zeros(len(given), out.dtype)
        column, vote = np.empty_like(total), np.empty_like(total)
        for voter in range(given.shape[1]):
            own = votes[offsets[voter] : offsets[voter + 1]]
            for row in range(len(given)):
                column[row], vote[row] = given[row, voter], own[FIRST]
            for piece in range(len(own) - FIRST - 1):
                start, width = knots[voter, piece], knots[voter, piece + 1] - knots[voter, piece]
                slope = (own[FIRST + piece + 1] - own[FIRST + piece]) / width
                for row in range(len(given)):
                    passed = column[row] - start
                    passed = passed if passed > number(0) else number(0)
                    vote[row] += slope * (passed if passed < width else width)
            for row in range(len(given)):
                total[row] += own[MEAN] if np.isnan(column[row]) else vote[row]
        for row in range(len(given)):
            out[block * BLOCK + row] = total[row]


@kernel()
def jitter(noise: float, out: Array, placed: Array, normals: Array, gaps: Array, first: Array) -> None:
    """Move each position from its voter's `first` knot on, but not to before that."""
    zero, voters = zeros(out, TILE), len(gaps)
    for voter in range(0, voters, TILE):
        count = voters - voter
        least, spread = load_first(first, voter, zero, count), noise * load_first(gaps, voter, zero, count)
        for cell in range(voter, out.size, voters):
            position = load_first(placed, cell, zero, count)
            moved = larger(least, position + spread * load_first(normals, cell, zero, count))
            store_first(out, cell, where_positive(least - position, position, moved), count)
