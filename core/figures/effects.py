"""A model's effects and interactions for one output, on one page."""

import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure

from voten.data.encoding import Encoding
from voten.explaining.curves import Curve
from voten.explaining.effects import Effect, Effects, Interaction
from voten.figures.canvas import (
    DIVERGING,
    NEGATIVE,
    NEUTRAL,
    NO_FEATURES,
    PALE,
    POSITIVE,
    SERIES,
    canvas,
    draw_note,
    shorten,
)
from voten.figures.curves import DENSITY, MOST_LEVELS, draw_special, scale_to
from voten.figures.factors import label_as_factors
from voten.metrics import Array

COLUMNS = 4
MOST_EFFECTS, MOST_MAPS = 60, 60  # panels on a page
MOST_LINES = 5  # a feature with no more values than this gets a line for each, and not a map's side


def draw_effects(found: Effects, encoding: Encoding, output: int, title: str, path: Path | None) -> Figure:
    """Panels are ordered by their share, and share one scale."""
    effects = sorted(found.effects, key=lambda effect: -effect.shares[output])
    interactions = sorted(found.interactions, key=lambda interaction: -interaction.shares[output])
    maps = [(interaction, part) for interaction in interactions for part in interaction.slices]
    if not (effects or maps):
        return draw_note(NO_FEATURES, title, path)
    left_out = [x.shares[output] for x in effects[MOST_EFFECTS:]] + [
        x.shares[output] / len(x.slices) for x, _ in maps[MOST_MAPS:]
    ]
    if left_out:
        title += f"\n{len(left_out):,} weaker panels, with {sum(left_out):.1%} in all, are not drawn."
    effects, maps = effects[:MOST_EFFECTS], maps[:MOST_MAPS]
    most, factors = max(len(effects), len(maps), 2), encoding.objective.has_factors
    columns = math.ceil(most / math.ceil(most / COLUMNS))  # the fewest that need no further row
    heights = [math.ceil(len(panels) / columns) for panels in (effects, maps)]

    with canvas(path, title, 3.9 * columns, 2.9 * sum(heights) + 1.6) as figure:
        upper, lower = figure.subfigures(2, squeeze=False, height_ratios=[x or 0.001 for x in heights])[:, 0]
        results = [
            0.0,
            *(x for effect in effects for x in np.vstack([_shown(effect.curve), effect.curve.special])[:, output]),
        ]
        spare = 0.1 * np.ptp(results) or 1.0
        for place, effect in enumerate(effects, 1):
            axes = upper.add_subplot(heights[0], columns, place)
            axes.set_ylim(min(results) - spare, max(results) + spare)
            axes.set_ylabel(_unit(encoding) if place % columns == 1 else "")
            axes.set_title(f"{shorten(effect.curve.node, 34)} ({_percent(effect.shares[output])})", weight="bold")
            _draw_effect(axes, effect, found.base, encoding, output)

        reach = max((float(np.abs(part.values[..., output]).max()) for _, part in maps), default=0.0) or 1.0
        for place, (interaction, part) in enumerate(maps, 1):
            axes = lower.add_subplot(heights[1], columns, place)
            name = f"{interaction.name if found.exact else 'Pair'} ({_percent(interaction.shares[output])})"
            held = [
                f"{shorten(encoding.names[x], 22)} = {shorten(encoding.features[x].show(y), 22)}"
                for x, y in part.held.items()
            ]
            axes.set_title(f"{name}, where\n" + "\nand ".join(held) if held else name, size=9)
            _draw_interaction(axes, interaction, part.values[..., output], encoding, reach)
        if maps:
            lower.suptitle(
                f"Interactions: what features {'do' if factors else 'add'} together, beyond their own effects",
                weight="bold",
            )
        if meshes := lower.findobj(QuadMesh):
            bar = lower.colorbar(meshes[0], ax=lower.axes, label=_unit(encoding), pad=0.01, aspect=25 * heights[1])
            if factors:
                label_as_factors(bar.ax.yaxis)
        figure.supxlabel(_key(found, encoding, output), size=9, color=NEUTRAL, wrap=True)
    return figure


def _unit(encoding: Encoding) -> str:
    return "factor" if encoding.objective.has_factors else shorten(encoding.unit, 30)


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.0995 else f"{share:.1%}"


def _key(found: Effects, encoding: Encoding, output: int) -> str:
    base = f"{found.base[output]:,.5g}" if not encoding.classes else f"{found.base[output]:.2f}"
    base = encoding.show_score(found.base[output]) if encoding.target_offset else base
    key = f"Each panel adds to the base, {base}, which is the mean {encoding.output_meaning(output)}."
    if encoding.objective.has_factors:
        base = f"{math.exp(found.base[output]):,.5g}"
        key = f"Each panel multiplies the base, {base}, which is the geometric mean {encoding.output_meaning()}."
    if any(len(effect.curve.codes) for effect in found.effects):
        key += " Diamonds: special values. Interactions are not drawn at those."
    if encoding.classes:
        key += " Right axes: the probability, if all else adds nothing."
    if len(encoding.outputs) > 1:
        key += " It is the dotted curve or the dots."
    if any(effect.margin for effect in found.effects):
        key += " Bands and whiskers: two standard errors."
    return f"{key} Grey: where the training rows lie. Hatched: few are near. Percentages: shares of all variances."


def _levels(curve: Curve) -> Array:
    return np.sort(np.argsort(-curve.counts, kind="stable")[:MOST_LEVELS])


def _shown(curve: Curve) -> Array:
    """`[point, output]`: what the panel draws, with the missing value last if training had any."""
    results = curve.results if curve.edges is not None else curve.results[_levels(curve)]
    return np.vstack([results, curve.missing]) if curve.missing is not None and curve.missing_seen else results


def _draw_effect(axes: Axes, effect: Effect, base: Array, encoding: Encoding, output: int) -> None:
    curve, under = effect.curve, axes.get_xaxis_transform()
    shown = _shown(curve)
    if curve.edges is None:
        levels = _levels(curve)
        names = [shorten(level, 24) for level in curve.inputs[levels]]
        if curve.missing_seen:
            names.append("(missing)")
        places = np.arange(len(names))
        axes.bar(
            places[: len(levels)],
            0.25 * curve.counts[levels] / curve.counts.max(),
            0.95,
            color=DENSITY,
            transform=under,
        )
        axes.bar(places, shown[:, output], 0.6, color=[POSITIVE if x > 0 else NEGATIVE for x in shown[:, output]])
        axes.set_xticks(places, names, rotation=45, ha="right", rotation_mode="anchor", size=7)
        if len(levels) < len(curve.inputs):
            axes.set_xlabel(f"the {len(levels)} commonest of {len(curve.inputs):,} levels", size=7)
    else:
        places = curve.inputs
        axes.bar(
            curve.edges[:-1],
            0.25 * curve.counts / max(1, curve.counts.max()),
            np.diff(curve.edges),
            align="edge",
            color=DENSITY,
            transform=under,
        )
        axes.plot(places, curve.results[:, output], color=NEGATIVE, linewidth=1.8)
        scale_to(axes, curve)
        margins = effect.margin.special[:, output] if effect.margin else None
        draw_special(axes, curve, curve.special[:, [output]], ["black"], margins)
        if curve.missing_seen:
            axes.axhline(shown[-1, output], color=POSITIVE, linestyle="--", linewidth=1, label="missing")
            axes.legend(fontsize=7)
    axes.axhline(0, color=NEUTRAL, linewidth=0.5)
    if effect.margin:
        _draw_band(axes, curve, places, shown[:, output], _shown(effect.margin)[:, output])

    if len(encoding.outputs) > 1:  # a class's probability depends on the other classes' effects too
        linked = encoding.objective.link(base + shown[: len(places)])[:, output]
        right = axes.twinx()
        right.plot(places, linked, "k." if curve.edges is None else "k:", linewidth=1)
        right.set_ylim(-0.02, 1.02)
        right.yaxis.set_major_formatter("{x:.0%}")
        right.tick_params(labelsize=7, colors=NEUTRAL)
    elif encoding.objective.has_factors:
        label_as_factors(axes.yaxis)
    elif encoding.classes:
        chances = np.array([0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99, 0.999])
        if np.ptp(axes.get_ylim()) < 4:
            chances = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99])
        scale = axes.secondary_yaxis("right")
        scale.set_ticks(
            np.log(chances / (1 - chances)) - base[0], [f"{100 * x:g}%" for x in chances], size=7, color=NEUTRAL
        )


def _draw_band(axes: Axes, curve: Curve, places: Array, effect: Array, margin: Array) -> None:
    low, high = effect - margin, effect + margin
    if curve.edges is None:
        axes.vlines(places, low, high, color="black", linewidth=0.9)
        return
    axes.fill_between(places, low[: len(places)], high[: len(places)], color=NEGATIVE, alpha=0.2, linewidth=0)
    if curve.missing_seen:
        axes.axhspan(low[-1], high[-1], color=POSITIVE, alpha=0.08, linewidth=0)


def _draw_interaction(axes: Axes, interaction: Interaction, values: Array, encoding: Encoding, reach: float) -> None:
    """Lines if one of the two features has few values, and else a map."""
    sides = list(zip(interaction.features, interaction.points, strict=False))
    supported = interaction.supported
    if len(sides[0][1]) < len(sides[1][1]):
        sides, values, supported = sides[::-1], values.T, supported.T
    (across, up), places = (encoding.features[number] for number, _ in sides), []
    for feature, (_, points) in zip((across, up), sides, strict=True):
        places.append(feature.decode(points) if feature.kind == "numeric" else np.arange(len(points)))
    axes.set_xlabel(shorten(across.name), size=8)
    if across.kind == "categorical":
        names = [shorten(across.show(x), 24) for x in sides[0][1]]
        axes.set_xticks(places[0], names, rotation=35, ha="right", rotation_mode="anchor", size=7)
    else:
        axes.locator_params(axis="x", nbins=5)

    if len(sides[1][1]) <= MOST_LINES:
        style = "o" if across.kind == "categorical" else "-"
        for point, line, colour in zip(sides[1][1], values.T, SERIES, strict=False):
            axes.plot(places[0], line, style, color=colour, markersize=4, label=f" {shorten(up.show(point), 20)}")
        axes.axhline(0, color=NEUTRAL, linewidth=0.5)
        axes.set(ylim=(-1.05 * reach, 1.05 * reach), ylabel=_unit(encoding))
        if encoding.objective.has_factors:
            label_as_factors(axes.yaxis)
        axes.legend(title=shorten(up.name, 24), fontsize=7, title_fontsize=7)
        return
    seen = np.ma.masked_where(~supported, values)
    axes.pcolormesh(*places, seen.T, cmap=DIVERGING, vmin=-reach, vmax=reach, shading="nearest", rasterized=True)
    axes.patch.set(hatch="////", edgecolor=PALE)
    axes.set_ylabel(shorten(up.name), size=8)
    if up.kind == "categorical":
        axes.set_yticks(places[1], [shorten(up.show(x), 24) for x in sides[1][1]], size=7)
