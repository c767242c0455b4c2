"""Predicting from a saved run with NumPy and safetensors alone."""

from voten.scorer.scoring import Scorer, load

__all__ = ["Scorer", "load"]
