"""Many runs' scores, a panel for each data set."""

import math
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes

from voten.figures.canvas import NEUTRAL, PALE, SERIES, canvas, shorten

COLUMNS = 3


def draw_comparison(numbers: pd.DataFrame, split: str, path: Path) -> None:
    """`numbers` has a line per data set, model and settings, as `voten compare` writes them."""
    panels = list(numbers.groupby("dataset", sort=False))
    rows, columns = math.ceil(len(panels) / COLUMNS), min(COLUMNS, len(panels))
    high = 1.2 + 0.27 * max(6, *(len(lines) for _, lines in panels))
    spread = ", with their spread over seeds and splits," if numbers.filter(like="_spread").count().any() else ""
    title = f"{'Test' if split == 'test' else 'Validation'} scores{spread} and the time to fit"
    with canvas(path, title, 1 + 4.8 * columns, 0.4 + high * rows) as figure:
        grid = figure.subplots(rows, columns, squeeze=False).flatten()
        for axes, (dataset, lines) in zip(grid, panels, strict=False):
            _draw_panel(axes, lines)
            axes.set_title(str(dataset))
        for axes in grid[len(panels) :]:
            axes.set_axis_off()


def _draw_panel(axes: Axes, lines: pd.DataFrame) -> None:
    score = next((x for x in ("r2", "auc", "accuracy") if x in lines and lines[x].notna().any()), "size")
    places, spread = range(len(lines)), lines.get(f"{score}_spread", lines[score] * 0).fillna(0)
    axes.errorbar(lines[score], places, xerr=spread, fmt="o", color=SERIES[0], capsize=3)
    names = (
        f"{model} {settings}".replace(" model.", " ")
        for model, settings in zip(lines.model, lines.settings, strict=True)
    )
    axes.set_yticks(places, [shorten(name, 40) for name in names])
    axes.set(xlabel={"r2": "R²", "auc": "AUC"}.get(score, score), ylim=(len(lines) - 0.5, -0.5))
    axes.grid(axis="y", color=PALE, linewidth=0.6)
    axes.locator_params(axis="x", nbins=5)
    times = axes.secondary_yaxis("right")
    times.set_ticks(list(places), ["" if pd.isna(x) else f"{x:,.1f} s" for x in lines.fit_seconds], color=NEUTRAL)
    times.tick_params(length=0)
    times.spines["right"].set_visible(False)
