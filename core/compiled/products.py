"""Products of small matrices, inside kernels. A BLAS call for each would cost more than the sums."""

from typing import Any

from voten.compiled.jit import helper
from voten.compiled.vectors import lanes_of, load, load_first, read, store_first, zeros

Matrix = tuple[Any, int, int, int]  # a flat array, the first cell, and the steps to the next row and the next column

COLUMNS = 16  # four rows of so many sums fit the registers of AVX2


@helper
def transposed(matrix: Matrix) -> Matrix:
    return matrix[0], matrix[1], matrix[3], matrix[2]


@helper
def multiply(left: Matrix, right: Matrix, out: Matrix, rows: int, inner: int, columns: int, adding: bool) -> None:
    """Write or add `left @ right` to `out`. The columns of `right` and of `out` are neighbours."""
    (lefts, left_start, row_step, step), (rights, right_start, right_step, _), (outs, out_start, out_step, _) = (
        left,
        right,
        out,
    )
    zero = zeros(outs, COLUMNS)
    for column in range(0, columns, COLUMNS):
        count = columns - column
        for a in range(0, rows, 4):  # four rows at once, with the last in place of any that are lacking
            b, c, d = min(a + 1, rows - 1), min(a + 2, rows - 1), min(a + 3, rows - 1)
            start, had = out_start + column, count if adding else 0
            of_a, of_b = (
                load_first(outs, start + a * out_step, zero, had),
                load_first(outs, start + b * out_step, zero, had),
            )
            of_c, of_d = (
                load_first(outs, start + c * out_step, zero, had),
                load_first(outs, start + d * out_step, zero, had),
            )
            for term in range(inner):
                cell, own = right_start + term * right_step + column, left_start + term * step
                line = load(rights, cell, zero) if count >= lanes_of(zero) else load_first(rights, cell, zero, count)
                of_a += read(lefts, own + a * row_step) * line
                of_b += read(lefts, own + b * row_step) * line
                of_c += read(lefts, own + c * row_step) * line
                of_d += read(lefts, own + d * row_step) * line
            store_first(outs, start + a * out_step, of_a, count)
            store_first(outs, start + b * out_step, of_b, count)
            store_first(outs, start + c * out_step, of_c, count)
            store_first(outs, start + d * out_step, of_d, count)
