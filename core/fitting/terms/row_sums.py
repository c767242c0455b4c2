"""Sums over the rows, by slot or by cell, which NumPy and SciPy take several passes for."""

import numpy as np
from scipy.sparse import csr_array

from voten.additive.axes import Array
from voten.compiled.jit import kernel
from voten.compiled.vectors import read, store


def crossed(first: csr_array, weights: Array, second: csr_array) -> Array:
    """`first.T @ diag(weights) @ second`, dense. Each row of a design has equally many entries."""
    out = np.zeros((first.shape[1], second.shape[1]))
    _add_rows(first.indices, first.data, weights, second.indices, second.data, out)
    return out


@kernel(nogil=True, _nrt=False)
def _add_rows(slots: Array, shares: Array, weights: Array, other_slots: Array, other_shares: Array, out: Array) -> None:
    corners, other_corners = len(slots) // len(weights), len(other_slots) // len(weights)
    for row in range(len(weights)):
        for corner in range(row * corners, (row + 1) * corners):
            line, weight = read(slots, corner) * out.shape[1], read(weights, row) * read(shares, corner)
            for other in range(row * other_corners, (row + 1) * other_corners):
                cell = line + read(other_slots, other)
                store(out, cell, read(out, cell) + weight * read(other_shares, other))


@kernel(nogil=True, _nrt=False)
def add_by_cell(cells: Array, first: Array, second: Array, firsts: Array, seconds: Array) -> None:
    """Two of `np.bincount` in one pass."""
    for row in range(len(cells)):
        cell = read(cells, row)
        store(firsts, cell, read(firsts, cell) + read(first, row))
        store(seconds, cell, read(seconds, cell) + read(second, row))
