"""Predicting from a saved run with NumPy and safetensors alone.

`spellings`, `readers` and `answers` need only the standard library, since exported Python files carry parts of them.
"""

from voten.scorer.scoring import Scorer, load

__all__ = ["Scorer", "load"]
