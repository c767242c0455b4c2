"""Functions of one node, each over the density of that node's training values."""

from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from voten.explaining.curves import Curve
from voten.figures.canvas import NEUTRAL, NO_FEATURES, SERIES, canvas, draw_note, shorten
from voten.metrics import Array

COLUMNS = 4
MOST_LEVELS = 18
DENSITY = "#E3E3E3"


def draw_curves(curves: list[tuple[str, Curve]], unit: str, title: str, path: Path) -> None:
    """One panel for each curve, under its heading."""
    if not curves:
        draw_note(NO_FEATURES, title, path)
        return
    columns = min(len(curves), COLUMNS)
    rows = -(-len(curves) // columns)
    size = (3.7, 3.1) if len(curves) > 2 else (6.5, 4.4)
    with canvas(path, title, size[0] * columns, size[1] * rows + 0.8) as figure:
        keys: dict[str, Artist] = {}
        for number, (heading, curve) in enumerate(curves):
            axes = figure.add_subplot(rows, columns, number + 1)
            density = axes.twinx()
            (_draw_levels if curve.edges is None else _draw_line)(axes, density, curve)
            density.axis("off")
            axes.set_zorder(1)
            axes.patch.set_visible(False)
            axes.set_title(heading, size=8.5)
            axes.set_ylabel(unit if number % columns == 0 else "")
            for part in (axes, density):
                handles, labels = part.get_legend_handles_labels()
                keys |= dict(zip(labels, handles, strict=True))
        figure.legend(keys.values(), list(keys), loc="outside lower center", ncols=min(2 * columns, 6), fontsize=8)


def _label(curve: Curve, series: int) -> str:
    # The space keeps matplotlib from hiding a name that starts with an underscore.
    return f" {shorten(curve.series[series], 28)}" if len(curve.series) > 1 else ""


def _draw_line(axes: Axes, density: Axes, curve: Curve) -> None:
    density.stairs(curve.counts, curve.edges, fill=True, color=DENSITY, label="training rows")
    density.set_ylim(0, 3 * max(curve.counts.max(), 1))
    for series, results in enumerate(curve.results.T):
        colour = SERIES[series % len(SERIES)]
        axes.plot(curve.inputs, results, color=colour, linewidth=1.5, label=_label(curve, series))
        if curve.missing is not None and (curve.missing_seen or len(curve.series) == 1):
            style, label = (
                ("--", "missing value") if curve.missing_seen else (":", "missing (none in training: the mean vote)")
            )
            axes.axhline(
                curve.missing[series], color=colour, linestyle=style, linewidth=1, label=label if not series else ""
            )
    axes.set_xlabel(shorten(curve.node))
    scale_to(axes, curve)
    draw_special(axes, curve, curve.special, SERIES)


def scale_to(axes: Axes, curve: Curve) -> None:
    """The axis of a numeric node's values."""
    if not (end := curve.linear_to):
        axes.locator_params(axis="x", nbins=5)
        return
    axes.set_xscale("symlog", linthresh=end, linscale=1)
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.set_xlabel(f"{axes.get_xlabel()} (logarithmic beyond {end:,g})".strip(), size=8)


def draw_special(axes: Axes, curve: Curve, results: Array, colours: list[str], margins: Array | None = None) -> None:
    """`results` is `[code, series]`. They stand apart, to the left of the curve, and have no place on its axis."""
    if curve.edges is None or not len(curve.codes):
        return
    (low, high), scale = curve.edges[[0, -1]], axes.xaxis.get_transform()
    axes.set_xticks([tick for tick in axes.get_xticks() if low <= tick <= high])
    start, end = scale.transform(np.array([low, high]))
    steps = np.append(np.arange(len(curve.codes), 0, -1) + 0.25, 0.5)
    *places, border = scale.inverted().transform(start - (end - start) * min(0.09, 0.6 / len(curve.codes)) * steps)
    for own, colour in zip(results.T, cycle(colours)):
        axes.errorbar(places, own, margins, fmt="D", color=colour, markersize=4, linewidth=0.9)
    axes.axvline(border, color=NEUTRAL, linewidth=0.5)
    for place, code in zip(places, (f"{code:.12g}" for code in curve.codes), strict=True):
        style = {"size": 7, "ha": "center", "va": "bottom", "rotation": 90 if len(code) > 3 else 0}
        axes.text(place, 0.01, code, style, transform=axes.get_xaxis_transform())


def _draw_levels(axes: Axes, density: Axes, curve: Curve) -> None:
    shown = np.sort(np.argsort(-curve.counts, kind="stable")[:MOST_LEVELS])
    names = [shorten(level, 20) for level in curve.inputs[shown]] + ["(missing)"]
    results = curve.with_missing()[[*shown, -1]]
    width = 0.7 / len(curve.series)
    density.bar(np.arange(len(shown)), curve.counts[shown], 0.95, color=DENSITY, label="training rows")
    density.set_ylim(0, 6 * curve.counts.max(initial=1))
    assert curve.base is not None
    for series, (heights, base) in enumerate(zip(results.T, curve.base, strict=True)):
        places = np.arange(len(names)) - 0.35 + (series + 0.5) * width
        axes.use_sticky_edges = False
        axes.bar(places, heights - base, width, base, color=SERIES[series % len(SERIES)], label=_label(curve, series))
        axes.axhline(
            base, color=SERIES[series % len(SERIES)], linewidth=0.6, label="" if series else "base: at the mean votes"
        )
    axes.set_xticks(range(len(names)), names, rotation=50, ha="right", rotation_mode="anchor", size=7)
    cut = f" ({len(shown)} commonest of {len(curve.inputs):,})" if len(shown) < len(curve.inputs) else ""
    axes.set_xlabel(shorten(curve.node, 28) + cut)
