"""A model's decisions by threshold, its calibration, and its scores by subgroup."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from voten.figures.canvas import NEGATIVE, NEUTRAL, POSITIVE, SERIES, canvas, shorten
from voten.names import SCORE_NAMES

Records = list[dict[str, Any]]


def draw_evaluation(
    thresholds: Records,
    calibration: Records,
    by: dict[str, Records],
    metric: str,
    claim: str,
    threshold: float,
    title: str,
    path: Path,
) -> None:
    """`claim` is what the records' `predicted` and `observed` are about."""
    heights = [4.0, *(1.1 + 0.25 * len(groups) for groups in by.values())]
    with canvas(path, title, 10 if thresholds or by else 6, sum(heights) + 0.5) as figure:
        top, *others = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
        panels = top.subplots(1, 2 if thresholds else 1, squeeze=False)[0]
        _draw_calibration(panels[-1], pd.DataFrame(calibration), claim)
        if thresholds:
            _draw_thresholds(panels[0], pd.DataFrame(thresholds), threshold)
        for part, (name, groups) in zip(others, by.items(), strict=True):
            part.suptitle(f"By {shorten(name)}", weight="bold")
            scores, balance = part.subplots(1, 2, sharey=True)
            _draw_groups(scores, balance, groups, metric, claim)


def _draw_thresholds(axes: Axes, lines: pd.DataFrame, chosen: float) -> None:
    for key, colour in zip(("precision", "recall", "selection_rate"), SERIES, strict=False):
        axes.plot(lines.threshold, lines[key], ".-", color=colour, label=SCORE_NAMES[key])
    axes.axvline(chosen, color=NEUTRAL, linestyle=":", label=f"threshold {chosen:g}")
    axes.set(title="Decisions", xlabel="threshold on the probability", ylim=(-0.02, 1.02))
    axes.legend()


def _draw_calibration(axes: Axes, bins: pd.DataFrame, claim: str) -> None:
    ends = [bins[["predicted", "observed"]].min().min(), bins[["predicted", "observed"]].max().max()]
    axes.plot(ends, ends, ":", color=NEUTRAL, label="perfect")
    axes.plot(
        bins.predicted, bins.observed, "o-", color=NEGATIVE, label=f"about {bins.rows.mean():,.0f} rows to a point"
    )
    axes.set(title=f"Calibration: {shorten(claim, 48)}", xlabel="predicted", ylabel="observed")
    axes.locator_params(nbins=6)
    axes.legend()


def _draw_groups(scores: Axes, balance: Axes, groups: Records, metric: str, claim: str) -> None:
    places = np.arange(len(groups))
    low, high = np.array([x["ranges"][metric] for x in groups]).T
    scores.hlines(places, low, high, color=NEUTRAL)
    scores.plot([x["scores"][metric] for x in groups], places, "o", color="black")
    scores.set_yticks(places, [f"{shorten(x['group'], 28)} ({x['rows']:,} rows)" for x in groups])
    scores.set(xlabel=f"{SCORE_NAMES[metric]}, with its 95% interval", ylim=(len(groups) - 0.5, -0.5))
    balance.plot([x["predicted"] for x in groups], places, "o", color=NEGATIVE, label="predicted")
    balance.plot([x["observed"] for x in groups], places, "x", color=POSITIVE, label="observed")
    balance.set_xlabel(shorten(claim, 48))
    balance.legend(loc="upper left", bbox_to_anchor=(1, 1))
