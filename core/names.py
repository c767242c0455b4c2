"""Names as people see them. This module is light, so that the terminal can use it at once."""

import math
import re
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
# What a terminal would obey, or XML refuse. Tabs and line ends are text.
UNSHOWABLE = re.compile(r"(?!\r\n)[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def visible(text: str) -> str:
    """With each control character written as its escape, such as `\\x1b`."""
    return UNSHOWABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def score_text(metric: str, value: float | None) -> str:
    """An error in the target's units can have any size."""
    if value is None or math.isnan(value):
        return "n/a"
    return f"{value:.5g}" if metric in ("rmse", "mae") or abs(value) >= 1e5 else f"{value:.4f}"
