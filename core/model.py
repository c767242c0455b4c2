"""What a trained model of any kind can do."""

from typing import Protocol

from voten.metrics import Array


class Model(Protocol):
    def logits(self, values: Array, /) -> Array:
        """From encoded rows, or images as bytes, to `[row, output]`."""
