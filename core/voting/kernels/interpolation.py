"""CPU kernels that interpolate in vote tables, a tile at a time. `lookup.py` states what they compute.

Every sum runs in a fixed order, so results do not depend on the number of threads.
"""

import numpy as np

from voten.compiled.jit import kernel, share_of, threaded
from voten.compiled.vectors import larger, load, load_first, read, store, store_first, where_positive, zeros
from voten.voting.kernels import tiles
from voten.voting.kernels.tiles import BLOCK, LANES, TILE, Array, Room


@threaded
def total(
    thread: int, threads: int, strips: Array, offsets: Array, position: Array, out: Array, blocks: Array, room: Room
) -> None:
    """`out[row, target]`: the sum of the voters' votes. `blocks` is `[thread, BLOCK, target]`, with the padding."""
    slot, way, voters, zero = room.slot[thread, 0], room.way[thread, 0], position.shape[1], zeros(out, LANES)
    (begin, end), width = share_of(len(position), thread, threads), out.shape[1]
    for start in range(begin, end, BLOCK):
        sums = blocks[thread, : min(BLOCK, end - start)]
        for cell in range(0, sums.size, LANES):
            store(sums, cell, zero)
        for first in range(0, voters, TILE):
            count = min(TILE, voters - first)
            tiles.locate(offsets, first, count, position[start : start + len(sums)], first, slot, way)
            tiles.add_votes(strips, slot, way, count, sums)
        for row in range(len(sums)):
            for column in range(0, width, LANES):
                own = load(sums, row * sums.shape[1] + column, zero)
                store_first(out, (start + row) * width + column, own, width - column)


@threaded
def project(
    thread: int, threads: int, table: Array, offsets: Array, position: Array, weights: Array, out: Array, room: Room
) -> None:
    """`out[row, voter]`: the voter's votes, weighted by `weights[row]` and added up."""
    slot, way, partial, voters = room.slot[thread, 0], room.way[thread, 0], room.partial[thread], position.shape[1]
    begin, end = share_of(len(position), thread, threads)
    for start in range(begin, end, BLOCK):
        stop = min(start + BLOCK, end)
        for first in range(0, voters, TILE):
            count = min(TILE, voters - first)
            tiles.locate(offsets, first, count, position[start:stop], first, slot, way)
            tiles.project(table, slot, way, count, weights[start:stop], partial)
            for row in range(start, stop):
                store_first(out, row * voters + first, tiles.summed(partial, row - start), count)


@threaded
def gradients(
    thread: int,
    threads: int,
    table: Array,
    offsets: Array,
    position: Array,
    weights: Array,
    out: Array,
    slopes: Array,
    room: Room,
) -> None:
    """Add the table's gradient to `out`. Write the positions' to `slopes`, unless that has no rows.

    Threads share out the voters, so none meet.
    """
    slot, way, voters, zero = room.slot[thread, 0], room.way[thread, 0], position.shape[1], zeros(out, TILE)
    begin, end = share_of(voters, thread, threads)
    for start in range(0, len(position), BLOCK):
        stop = min(start + BLOCK, len(position))
        for first in range(begin, end, TILE):
            count = min(TILE, end - first)
            tiles.locate(offsets, first, count, position[start:stop], first, slot, way)
            if not len(slopes):
                tiles.scatter(slot, way, count, weights[start:stop], out)
                continue
            tiles.both_gradients(table, offsets, first, count, slot, way, weights[start:stop], out, room, thread)
            last = tiles.last_slots(offsets, first, count, zero)
            for row in range(start, stop):
                own = load_first(position, row * voters + first, zero, count)
                slope = where_positive(larger(own - last, 0 - own), 0, tiles.summed(room.partial[thread], row - start))
                store_first(slopes, row * voters + first, slope, count)


@kernel()
def usage(offsets: Array, position: Array, out: Array, room: Room) -> None:
    """Add 1, f and f(1 − f) to `out[slot]` for each position that lies the fraction f past that slot."""
    slot, way, voters = room.slot[0, 0], room.way[0, 0], position.shape[1]
    for start in range(0, len(position), BLOCK):
        here = position[start : start + BLOCK]
        for first in range(0, voters, TILE):
            count = min(TILE, voters - first)
            tiles.locate(offsets, first, count, here, first, slot, way)
            for row in range(len(here)):
                for cell in range(row * TILE, row * TILE + count):
                    at, fraction = read(slot, cell), np.float64(read(way, cell))
                    out[at, 0] += 1
                    out[at, 1] += fraction
                    out[at, 2] += fraction * (1 - fraction)
