"""Round numbers in place of values that few rows have, since such a value can point to a person."""

import math
from functools import lru_cache
from typing import Any

from numpy.typing import NDArray


@lru_cache(4096)
def round_step(most: float) -> float:
    """The largest of 1, 2 and 5 times a power of ten that is at most `most`."""
    power = math.floor(math.log10(most))
    return max(step for digit in (0.5, 1, 2, 5) if (step := float(f"{digit}e{power}")) <= most)


def on_grid(steps: float, step: float) -> float:
    """`steps * step`, without the stray digits of a product."""
    return round(steps * step, 1 - math.floor(math.log10(step))) + 0.0


def round_range(values: NDArray[Any], rarest: int) -> tuple[float, float]:
    """The least and the greatest of these finite values. One that too few rows share moves out to a round number."""
    low, high = float(values.min()), float(values.max())
    step = round_step(((high - low) or abs(high) or 1) / 10)
    if (values == low).sum() < rarest:
        low = min(low, on_grid(math.floor(low / step), step))
    if (values == high).sum() < rarest:
        high = max(high, on_grid(math.ceil(high / step), step))
    return low, high
