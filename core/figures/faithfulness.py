"""Deletion curves."""

from pathlib import Path

import pandas as pd
from matplotlib.ticker import MaxNLocator

from voten.figures.canvas import NEUTRAL, SERIES, canvas


def draw_deletion(curves: pd.DataFrame, step: str, title: str, path: Path) -> None:
    """`curves` has the columns `rule`, `silenced`, `fall` and `error`. `step` says what `silenced` counts."""
    with canvas(path, title, 7, 4.4) as figure:
        axes = figure.subplots()
        for colour, (rule, curve) in zip(SERIES, curves.groupby("rule", sort=False), strict=False):
            colour, style = (NEUTRAL, ".--") if rule == "random" else (colour, ".-")
            axes.plot(curve.silenced, curve.fall, style, color=colour, label=rule)
            axes.fill_between(
                curve.silenced, curve.fall - curve.error, curve.fall + curve.error, color=colour, alpha=0.2, linewidth=0
            )
        axes.set(xlabel=step, ylabel="mean fall of the score (± standard error)")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.legend(title="a faster rise is more faithful")
