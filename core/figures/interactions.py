"""One interaction's picture: a curve, a few labelled lines, or a map."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import MaxNLocator

from voten.explaining.effects import Interaction
from voten.explaining.maps import Side, Slice
from voten.figures.canvas import DIVERGING, NEUTRAL, PALE, SERIES, shorten
from voten.figures.factors import effect_text, label_as_factors
from voten.metrics import Array
from voten.names import rounded

MOST_LINES = 6  # a side with no more points than this gets a line for each
CROWDED = 0.3  # of the mean gap between a side's numbers. If most are narrower, the numbers are spread out evenly
NAMED_GAP = 0.09  # of a side's length, before each missing or special value
PIXELS, WRITTEN_CELLS = 80, 80


def draw_interaction(axes: Axes, interaction: Interaction, part: Slice, output: int, unit: str, factors: bool) -> None:
    sides, grids = interaction.sides, [part.values[..., output], interaction.supported]
    grids.append(np.zeros_like(grids[0]) if interaction.margins is None else interaction.margins[..., output])
    if (len(sides[0].labels), len(sides[0].numbers)) < (len(sides[1].labels), len(sides[1].numbers)):
        sides, grids = sides[::-1], [grid.T for grid in grids]
    if len(sides[1].labels) > MOST_LINES:
        _draw_map(axes, sides, grids[0], grids[1], unit, factors)
        return
    across, up = sides
    places, numbers = _lay_out(axes.xaxis, across), len(across.numbers)
    for line, (label, values, met, margins) in enumerate(zip(up.labels, *(x.T for x in grids), strict=True)):
        colour, curve = SERIES[line], (places[:numbers], values[:numbers])
        if numbers:
            reached = np.maximum.accumulate(met[:numbers]) & np.maximum.accumulate(met[:numbers][::-1])[::-1]
            axes.plot(*curve, ":", color=colour, linewidth=1)
            axes.plot(curve[0], np.where(reached, curve[1], np.nan), color=colour, linewidth=1.8)
            low, high = (curve[1] + way * margins[:numbers] for way in (-1, 1))
            axes.fill_between(curve[0], low, high, where=reached.tolist(), color=colour, alpha=0.15, linewidth=0)
        dodged = places[numbers:] + (line - (len(up.labels) - 1) / 2) * (0.01 if numbers else 0.1)
        axes.scatter(dodged, values[numbers:], 16, np.where(met[numbers:], colour, "none"), edgecolors=colour)
        axes.vlines(dodged, *((values + way * margins)[numbers:] for way in (-1, 1)), color=colour, linewidth=0.7)
        axes.plot([], [], color=colour, label=f" {shorten(label, 22)}")
    axes.axhline(0, color=NEUTRAL, linewidth=0.5)
    axes.grid(axis="y", color=PALE, linewidth=0.4)
    axes.set_ylabel(unit)
    if factors:
        label_as_factors(axes.yaxis)
    if up.name:
        axes.legend(title=shorten(up.name, 28), fontsize=7, title_fontsize=7)


def _lay_out(axis: Axis, side: Side) -> Array:
    """The places of a side's points: numbers from 0 to 1 and named values after them, or levels at whole numbers."""
    numbers, named, label = side.numbers, [shorten(x, 22) for x in side.labels[len(side.numbers) :]], side.name
    across = isinstance(axis, XAxis)
    if len(numbers) < 2:
        places = np.arange(len(side.labels), dtype=float)
        slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if across else {}
        axis.set_ticks(places, [*side.labels[: len(numbers)], *named], size=7 if len(places) < 16 else 5.5, **slant)
    else:
        places, gaps = (numbers - numbers[0]) / np.ptp(numbers), np.diff(numbers)
        whole = bool((numbers % 1 == 0).all()) and np.ptp(numbers) < 1000
        ticks: Any = MaxNLocator(5, integer=whole).tick_values(numbers[0], numbers[-1])
        if np.median(gaps) < CROWDED * gaps.mean():
            places, label = np.linspace(0, 1, len(numbers)), f"{label} (uneven scale)"
            ticks = np.interp(np.linspace(0, 1, 7), places, numbers)
            ticks = np.unique(ticks.round()) if whole else _round_ticks(ticks)
        ticks = [tick for tick in ticks if numbers[0] <= tick <= numbers[-1]]
        beyond = 1 + NAMED_GAP * np.arange(1, len(named) + 1) * (1.6 if across else 1)
        texts = [_tick_text(tick + 0.0) for tick in ticks]
        axis.set_ticks([*np.interp(ticks, numbers, places), *beyond], texts + named, size=7)
        places = np.append(places, beyond)
    axis.set_label_text(shorten(label, 56), size=8)
    return places


def _tick_text(tick: float) -> str:
    """A product of two amounts has too many digits to stand beside the next."""
    if abs(tick) >= 1e6 and float(f"{tick:.3g}") == tick:
        return f"{tick / 1e9:g}B" if abs(tick) >= 1e9 else f"{tick / 1e6:g}M"
    return rounded(tick, 10)


def _round_ticks(values: Array) -> list[float]:
    """With as few digits as keep each well within its neighbours."""
    room = np.minimum(np.diff(values, prepend=-np.inf), np.diff(values, append=np.inf)) / 4
    tried = ([float(f"{value:.{digits}g}") for digits in range(1, 16)] for value in values)
    return [next(x for x in own if abs(x - y) <= z) for own, y, z in zip(tried, values, room + 1e-12, strict=True)]


def _pixels(side: Side, places: Array) -> tuple[Array, Array]:
    """Their edges, and `[pixel, point]`: how each mixes the side's points. A gap between two has NaN."""
    count, points = len(side.numbers), np.eye(len(places))
    if count < 2:
        return np.arange(len(places) + 1) - 0.5, points
    edges = np.linspace(0, 1, PIXELS + 1)
    mixes = np.array([np.interp((edges[1:] + edges[:-1]) / 2, places[:count], x[:count]) for x in points]).T
    for place, point in zip(places[count:], points[count:], strict=True):
        edges = np.append(edges, place + np.array([-0.4, 0.4]) * NAMED_GAP)
        mixes = np.vstack([mixes, np.nan * point, point])
    return edges, mixes


def _draw_map(axes: Axes, sides: list[Side], values: Array, supported: Array, unit: str, factors: bool) -> None:
    """Its colours have a scale of their own. Contours, or the cells themselves, give the values."""
    places = [_lay_out(axis, side) for axis, side in zip((axes.xaxis, axes.yaxis), sides, strict=True)]
    (x_edges, across), (y_edges, up) = map(_pixels, sides, places)
    shown = np.ma.masked_where(~(up @ supported.T @ across.T > 0.3), up @ values.T @ across.T)
    reach = float(np.abs(values[supported]).max(initial=0)) or 1.0
    mesh = axes.pcolormesh(x_edges, y_edges, shown, cmap=DIVERGING, vmin=-reach, vmax=reach, rasterized=True)
    axes.patch.set(hatch="////", edgecolor=PALE)
    bar = axes.figure.colorbar(mesh, cax=axes.inset_axes((1.02, 0, 0.03, 1)))
    bar.ax.tick_params(labelsize=7)
    bar.set_label(unit, size=7)
    if factors:
        label_as_factors(bar.ax.yaxis)
    if min(len(side.numbers) for side in sides) > 1:
        heights = [x for x in bar.get_ticks() if x and shown.count() and shown.min() < x < shown.max()]
        middles = (edges[:PIXELS] + 0.5 / PIXELS for edges in (x_edges, y_edges))
        lines = axes.contour(*middles, shown[:PIXELS, :PIXELS], heights, colors="black", linewidths=0.4)
        axes.clabel(lines, fmt=lambda x: effect_text(x, factors), fontsize=6)
    elif values.size <= WRITTEN_CELLS:
        for x, y in zip(*np.nonzero(supported), strict=True):
            axes.text(places[0][x], places[1][y], effect_text(values[x, y], factors), size=6, ha="center", va="center")
