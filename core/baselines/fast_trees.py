"""A LightGBM model's logits for very many rows, in this process and without the GIL.

LightGBM walks each row down each tree, and mispredicts a branch at every node. Here the rows of a block that reach a
node are a set of bits, so one instruction splits hundreds of them.

Shape:
    a set of rows: `[BYTES]`, in which bit `b` of byte `j` stands for row `b * BYTES + j`
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from voten.compiled.jit import helper, kernel
from voten.compiled.vectors import load, read, store, zeros

Array = NDArray[Any]

BYTES, BITS = 64, 8
BLOCK = BITS * BYTES
MOST_LEAVES = 1 << BITS  # so that a leaf's number is a byte
CATEGORICAL, MISSING_GOES_LEFT, SAW_MISSING = 1, 2, 8  # the bits of LightGBM's `decision_type`


class Ranges(NamedTuple):
    """All that any node asks of a row: whether a feature's value lies in such a range. A level is a range of one."""

    feature: Array
    low: Array
    high: Array
    holds_missing: Array


class Nodes(NamedTuple):
    """The nodes and leaves of all trees. A child is a leaf's number within its tree, or `MOST_LEAVES` plus a node's."""

    starts: Array  # [tree + 1]: each tree's first node; it has one leaf more than it has nodes
    children: Array  # [node, left or right]
    range_starts: Array  # [node + 1]: each node's part of `ranges`
    ranges: Array  # the numbers of those that go left
    leaves: Array


class FastTrees:
    def __init__(self, text: str) -> None:
        """`text` is what `Booster.model_to_string` gives."""
        header, *blocks = text.partition("end of trees")[0].split("\nTree=")
        self.outputs = int(_fields(header)["num_tree_per_iteration"])
        trees = [_fields(block) for block in blocks]

        def joined(key: str, dtype: Any) -> Array:
            return np.array(" ".join(tree[key] for tree in trees).split(), dtype)

        leaves, features = joined("num_leaves", np.int64), joined("split_feature", np.int64)
        assert leaves.max() <= MOST_LEAVES
        kinds, thresholds = joined("decision_type", np.int64), joined("threshold", np.float64)
        self.ranges, range_starts, going_left = _ranges(
            features, kinds, thresholds, [x for tree in trees for x in _levels(tree)]
        )
        children = np.column_stack([joined(side, np.int64) for side in ("left_child", "right_child")])
        children = np.where(children < 0, ~children, MOST_LEAVES + children)
        self.nodes = Nodes(
            np.append(0, np.cumsum(leaves - 1)), children, range_starts, going_left, joined("leaf_value", np.float64)
        )
        count = int(_fields(header)["max_feature_idx"]) + 1
        self.gains = np.bincount(features, joined("split_gain", np.float64), count)  # [feature]

    def logits(self, values: Array) -> Array:
        """`[row, feature]` to `[row, output]`."""
        logits = np.zeros((-(-len(values) // BLOCK), self.outputs, BLOCK))
        columns, numbers = np.zeros((values.shape[1], BITS, BYTES), np.float32), np.empty(BLOCK, np.uint8)
        inside, reached = (np.empty((x, BYTES), np.uint8) for x in (len(self.ranges.low), 2 * MOST_LEAVES))
        for start, own in zip(range(0, len(values), BLOCK), logits, strict=True):
            rows = values[start : start + BLOCK]
            columns.reshape(-1, BLOCK)[:, : len(rows)] = rows.T
            _add_trees(self.ranges, self.nodes, columns, inside, reached, numbers, own)
        return logits.swapaxes(1, 2).reshape(-1, self.outputs)[: len(values)].astype(np.float32)


def _fields(block: str) -> dict[str, str]:
    return dict(line.split("=", 1) for line in block.splitlines() if "=" in line)


def _levels(tree: dict[str, str]) -> list[Array]:
    """For each node that splits levels, those that go left."""
    words, bounds = (np.array(tree.get(key, "").split(), "<u4") for key in ("cat_threshold", "cat_boundaries"))
    return [np.flatnonzero(np.unpackbits(x.view(np.uint8), bitorder="little")) for x in np.split(words, bounds)[1:-1]]


def _ranges(features: Array, kinds: Array, thresholds: Array, levels: list[Array]) -> tuple[Ranges, Array, Array]:
    """With the `range_starts` and the `ranges` of these nodes."""
    # Where training saw no missing value, LightGBM reads one as 0.
    missing_left = np.where(kinds & SAW_MISSING, kinds & MISSING_GOES_LEFT > 0, thresholds >= 0)
    levelled, counts = kinds & CATEGORICAL > 0, np.ones(len(kinds), np.int64)
    counts[levelled] = [len(x) for x in levels]
    asked = np.column_stack(
        [features, np.full(len(kinds), -np.inf), _rounded_down(thresholds), missing_left & ~levelled]
    )
    asked = asked.repeat(counts, axis=0)
    asked[levelled.repeat(counts), 1:3] = np.concatenate([[], *levels])[:, None]
    _, firsts, numbers = np.unique(asked.view(f"V{4 * asked.itemsize}")[:, 0], return_index=True, return_inverse=True)
    types = np.int64, np.float32, np.float32, np.bool_
    return Ranges(*map(np.array, asked[firsts].T, types)), np.append(0, counts.cumsum()), numbers


def _rounded_down(thresholds: Array) -> Array:
    """In single precision, so that every single-precision value stays on its side."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
    return np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)


@helper
def _find_rows(ranges: Ranges, columns: Array, inside: Array) -> None:
    for number in range(len(inside)):
        feature, low, high = read(ranges.feature, number), read(ranges.low, number), read(ranges.high, number)
        missing = ranges.holds_missing[number]
        for byte in range(BYTES):
            found = 0
            for bit in range(BITS):
                value = read(columns, feature * BLOCK + bit * BYTES + byte)
                found |= (((value >= low) & (value <= high)) | (missing & (value != value))) << bit
            store(inside, number * BYTES + byte, found)


@helper
def _number_leaves(reached: Array, count: int, numbers: Array) -> None:
    """Each row's leaf, a binary digit at a time. The upper leaves' rows have a 1, and then join the lower leaves'."""
    none = zeros(reached, BYTES)
    for bit in range(BITS):
        store(numbers, bit * BYTES, none)
    for digit in range(BITS - 1, -1, -1):
        half = 1 << digit
        if half < count:
            upper = none
            for leaf in range(half, count):
                rows, lower = load(reached, leaf * BYTES, none), (leaf - half) * BYTES
                store(reached, lower, load(reached, lower, none) | rows)
                upper |= rows
            for bit in range(BITS):
                store(numbers, bit * BYTES, load(numbers, bit * BYTES, none) * 2 | (upper >> bit) & 1)
            count = half


@kernel(nogil=True, _nrt=False)
def _add_trees(
    ranges: Ranges, nodes: Nodes, columns: Array, inside: Array, reached: Array, numbers: Array, logits: Array
) -> None:
    """For one block. `inside` and `reached` are room for each range's and each child's rows, `numbers` for leaves."""
    none, (starts, children, range_starts, going_left, leaves) = zeros(reached, BYTES), nodes
    _find_rows(ranges, columns, inside)
    for tree in range(len(starts) - 1):
        first, end = read(starts, tree), read(starts, tree + 1)
        store(reached, MOST_LEAVES * BYTES, none | 0xFF)
        for node in range(first, end):  # a parent comes before its children
            left, rows = none, load(reached, (MOST_LEAVES + node - first) * BYTES, none)
            for place in range(read(range_starts, node), read(range_starts, node + 1)):
                left |= load(inside, read(going_left, place) * BYTES, none)
            store(reached, read(children, 2 * node) * BYTES, rows & left)
            store(reached, read(children, 2 * node + 1) * BYTES, rows - (rows & left))
        _number_leaves(reached, end - first + 1, numbers)
        start = tree % len(logits) * BLOCK
        for row in range(BLOCK):
            store(logits, start + row, read(logits, start + row) + read(leaves, first + tree + read(numbers, row)))
