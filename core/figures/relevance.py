"""Relevance: one row as a waterfall, and many as bars, a heatmap and a beeswarm."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure

from voten.data.encoding import Feature
from voten.figures.canvas import DIVERGING, NEGATIVE, NEUTRAL, POSITIVE, SEQUENTIAL, canvas, shorten
from voten.figures.factors import factor_text, label_as_factors
from voten.metrics import Array
from voten.names import rounded

MOST = 20  # features in one figure


def draw_waterfall(
    labels: list[str],
    relevance: Array,
    error: Array | None,
    start: float,
    unit: str,
    title: str,
    path: Path | None,
    *,
    factors: bool = False,
) -> Figure:
    order = np.argsort(-np.abs(relevance), kind="stable")
    shown, rest = order[:MOST], order[MOST:]
    names, steps = [shorten(labels[n], 52) for n in shown], relevance[shown].astype(float)
    if len(rest):
        names, steps = [*names, f"{len(rest)} other features"], np.append(steps, relevance[rest].sum())
    ends = start + np.cumsum(steps)
    with canvas(path, title, 9, 1.7 + 0.3 * len(steps)) as figure:
        axes = figure.subplots()
        places = np.arange(len(steps))
        bars = axes.barh(places, steps, 0.7, ends - steps, color=[POSITIVE if x > 0 else NEGATIVE for x in steps])
        texts = [factor_text(step) if factors else _number(step, "+") for step in steps]
        axes.bar_label(bars, texts, padding=4, size=8, bbox={"color": "white", "pad": 0.5})
        axes.vlines(ends[:-1], places[:-1] + 0.35, places[1:] - 0.35, color=NEUTRAL, linewidth=0.7)
        if error is not None and error.any():
            axes.errorbar(
                ends[: len(shown)],
                places[: len(shown)] + 0.25,
                xerr=error[shown],
                fmt="none",
                color="black",
                linewidth=0.8,
                label="± standard error",
            )
        total, reach = start + steps.sum(), np.abs(steps).sum()
        first, last = (_number(np.exp(x)) if factors else _score(x, reach) for x in (start, total))
        axes.axvline(start, color=NEUTRAL, linestyle=":", label=f"start {first}")
        axes.axvline(total, color="black", linewidth=0.8, label=f"total {last}", zorder=0)
        axes.set_yticks(places, names)
        axes.use_sticky_edges = False
        axes.margins(x=0.12, y=0.02)
        axes.invert_yaxis()
        axes.set_xlabel(unit)
        if factors:
            label_as_factors(axes.xaxis, prefix="")
        figure.legend(loc="outside lower center", ncols=3)
    return figure


def draw_ranking(names: list[str], sizes: Array, unit: str, title: str, path: Path, *, factors: bool = False) -> None:
    shown = np.argsort(-sizes, kind="stable")[:MOST]
    with canvas(path, title + _cut(len(names)), 8, 1.4 + 0.28 * len(shown)) as figure:
        axes = figure.subplots()
        bars = axes.barh(np.arange(len(shown)), sizes[shown], color=NEGATIVE)
        axes.bar_label(bars, fmt=factor_text if factors else _number, padding=3, size=8)
        axes.set_yticks(np.arange(len(shown)), [shorten(names[n]) for n in shown])
        axes.margins(x=0.1, y=0.02)
        axes.invert_yaxis()
        axes.set_xlabel(unit)
        if factors:
            label_as_factors(axes.xaxis)


def draw_heatmap(
    names: list[str], relevance: Array, classes: list[str], unit: str, title: str, path: Path, *, factors: bool = False
) -> None:
    """Rows are grouped by the class explained, and within it sorted by their total."""
    shown = _strongest(relevance)
    order = np.lexsort((relevance.sum(1), classes))
    groups, starts, counts = np.unique(np.array(classes)[order], return_index=True, return_counts=True)
    limit = float(np.quantile(np.abs(relevance[:, shown]), 0.98)) or 1.0
    with canvas(path, title + _cut(len(names)), 3.5 + 0.42 * max(len(shown), 10), 7) as figure:
        axes = figure.subplots()
        image = axes.imshow(
            relevance[order][:, shown], DIVERGING, vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest"
        )
        axes.set_xticks(range(len(shown)), [shorten(names[n]) for n in shown], rotation=40, ha="right")
        roomy = counts >= len(order) / 50
        axes.set_yticks((starts + counts / 2 - 0.5)[roomy], [shorten(name, 24) for name in groups[roomy]])
        axes.hlines(starts[1:] - 0.5, -0.5, len(shown) - 0.5, color="black", linewidth=0.6)
        axes.set_ylabel("rows, by the class explained")
        bar = figure.colorbar(image, label=unit, extend="both", shrink=0.7)
        if factors:
            label_as_factors(bar.ax.yaxis)


def draw_beeswarm(
    features: list[Feature],
    values: Array,
    relevance: Array,
    unit: str,
    title: str,
    path: Path | None,
    *,
    factors: bool = False,
) -> Figure:
    shown = _strongest(relevance)
    with canvas(path, title + _cut(len(features)), 9, 1.8 + 0.38 * max(len(shown), 4)) as figure:
        axes = figure.subplots()
        colours = SEQUENTIAL.with_extremes(bad="#A0A0A0")
        for place, number in enumerate(shown):
            rank = pd.Series(features[number].on_curve(values[:, number])).rank(pct=True).to_numpy()
            shade = colours(rank if features[number].kind == "numeric" else np.full_like(rank, np.nan))
            axes.scatter(
                relevance[:, number], place + _swarm(relevance[:, number]), 7, shade, linewidths=0, rasterized=True
            )
        axes.axvline(0, color=NEUTRAL, linewidth=0.7, zorder=0)
        axes.set_yticks(range(len(shown)), [shorten(features[n].name) for n in shown])
        axes.set(xlabel=unit, ylim=(len(shown) - 0.4, -0.6))
        if factors:
            label_as_factors(axes.xaxis)
        bar = figure.colorbar(
            ScalarMappable(cmap=colours), ax=axes, label="feature value (grey: a level, special or missing)", aspect=40
        )
        bar.set_ticks([0, 1], labels=["low", "high"])
    return figure


def _number(value: float, sign: str = "") -> str:
    return rounded(value, 3, f"{sign},")


def _score(value: float, reach: float) -> str:
    """With as many digits as it takes to show steps that come to `reach` in all."""
    if abs(value) > 100 * reach > 0:
        return f"{value:,.{max(0, 2 - int(np.floor(np.log10(reach))))}f}"
    return _number(value)


def _strongest(relevance: Array) -> Array:
    return np.argsort(-np.abs(relevance).mean(0), kind="stable")[:MOST]


def _cut(features: int) -> str:
    return f" (top {MOST} of {features} features)" if features > MOST else ""


def _swarm(values: Array) -> Array:
    """Offsets that stack near values to either side, within a band of ±0.4."""
    bins = np.digitize(values, np.linspace(values.min(), values.max(), 60))
    turn = pd.Series(bins).groupby(bins).cumcount().to_numpy()
    offsets: Array = (turn + 1) // 2 * np.where(turn % 2, 1.0, -1.0)
    return offsets * (0.4 / max(np.abs(offsets).max(), 5))
