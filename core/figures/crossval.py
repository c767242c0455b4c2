"""Scores over folds, and their paired differences."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes

from voten.figures.canvas import NEUTRAL, PALE, SERIES, canvas, shorten
from voten.metrics import LOSSES
from voten.names import METRIC_NAMES


def draw_crossval(panels: Sequence[tuple[pd.DataFrame, pd.DataFrame]], path: Path) -> None:
    """For each data set: its models' lines for one score, and their folds."""
    heights = [1.3 + 0.35 * len(lines) for lines, _ in panels]
    paired = any(len(lines) > 1 for lines, _ in panels)
    title = "Cross-validation: each fold, and the mean with its 95% interval"
    with canvas(path, title, 10 if paired else 7, 0.4 + sum(heights)) as figure:
        grid = figure.subplots(len(panels), 1 + paired, squeeze=False, sharey="row", height_ratios=heights)
        for (lines, folds), (left, *right) in zip(panels, grid, strict=True):
            metric, names = lines.score.iloc[0], list(dict.fromkeys(folds.name))
            scores = folds.pivot(index=["split_seed", "fold"], columns="name", values=metric)[names]
            _draw_means(left, scores, lines[["mean", "low", "high"]])
            left.set_yticks(range(len(names)), [shorten(name.replace(" model.", " "), 40) for name in names])
            better = "lower" if metric in LOSSES else "higher"
            left.set(title=lines.dataset.iloc[0], xlabel=f"{METRIC_NAMES[metric]} ({better} is better)")
            left.set_ylim(len(names) - 0.5, -0.5)
            for axes in right:
                differences = scores.sub(scores[names[0]], axis=0).assign(**{names[0]: float("nan")})
                _draw_means(axes, differences, lines[["difference", "difference_low", "difference_high"]])
                axes.axvline(0, color=NEUTRAL, linewidth=0.8)
                axes.set(title=f"Against {shorten(names[0], 40)}, fold by fold")
                axes.set_xlabel("difference (an interval that holds 0 is within the noise)")


def _draw_means(axes: Axes, folds: pd.DataFrame, means: pd.DataFrame) -> None:
    for place, (name, (mean, low, high)) in enumerate(zip(folds, means.to_numpy(float), strict=True)):
        axes.plot(folds[name], [place + 0.22] * len(folds), "|", color=NEUTRAL)
        axes.plot([low, high], [place, place], color=SERIES[0])
        axes.plot(mean, place, "o", color=SERIES[0])
    axes.grid(axis="y", color=PALE, linewidth=0.6)
    axes.locator_params(axis="x", nbins=6)
