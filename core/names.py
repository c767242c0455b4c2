"""What people call the scores. This module is light, so that the terminal can use it at once."""

import math
from typing import Literal

Metric = Literal["auc", "ap", "accuracy", "log_loss", "r2", "rmse", "mae"]
METRIC_NAMES = {
    "accuracy": "accuracy",
    "auc": "AUC",
    "ap": "average precision",
    "log_loss": "log loss",
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
}


def score_text(metric: str, value: float | None) -> str:
    """An error in the target's units can have any size."""
    if value is None or math.isnan(value):
        return "n/a"
    return f"{value:.5g}" if metric in ("rmse", "mae") else f"{value:.4f}"
