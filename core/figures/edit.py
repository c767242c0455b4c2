"""A feature's effect before and after an edit."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from voten.data.encoding import Encoding
from voten.explaining.curves import Curve
from voten.figures.canvas import NEGATIVE, NEUTRAL, canvas, shorten
from voten.figures.curves import DENSITY, scale_to
from voten.figures.factors import label_as_factors

MOST_OUTPUTS, MOST_LEVELS = 6, 30
STYLES = {"before": "#999999", "after": NEGATIVE}


def draw_edit(before: Curve, after: Curve, encoding: Encoding, title: str, path: Path) -> None:
    """The curve is on the left, and levels, special values and a missing one on the right."""
    outputs, numeric = min(len(before.series), MOST_OUTPUTS), before.edges is not None
    names, places = _single_values(before, after)
    widths = [5.0] * numeric + [0.6 + 0.4 * len(names)] * bool(names)
    with canvas(path, title, 9, 1.4 + 3.2 * outputs) as figure:
        for output, panels in enumerate(
            figure.subplots(outputs, len(widths), squeeze=False, sharey=True, width_ratios=widths)
        ):
            panels[0].set_xlabel(shorten(before.node))
            if numeric:
                _draw_lines(panels[0], before, after, output)
                scale_to(panels[0], before)
            for side, (when, curve) in enumerate({"before": before, "after": after}.items() if names else []):
                heights = curve.with_missing()[places, output]
                colours: dict[str, Any] = {
                    "color": STYLES[when],
                    "edgecolor": STYLES[when],
                    "linewidth": 2,
                }  # a bar of 0 shows
                panels[-1].bar(np.arange(len(names)) + 0.4 * side - 0.2, heights, 0.4, label=when, **colours)
                panels[-1].set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor")
            for axes in panels:
                axes.axhline(0, color=NEUTRAL, linewidth=0.5)
            panels[0].set_ylabel(shorten(f"effect on the {encoding.output_meaning(output)}", 48))
            panels[0].legend()
        if encoding.objective.has_factors:
            label_as_factors(panels[0].yaxis)


def _single_values(before: Curve, after: Curve) -> tuple[list[str], list[int]]:
    """Their names, and their lines in `with_missing`. Of many levels, those that changed most."""
    places = list(range(len(before.inputs), len(before.inputs) + len(before.codes)))
    names = [f"{code:.12g}" for code in before.codes]
    if before.edges is None:
        places = sorted(
            np.lexsort((-before.counts, -np.abs(after.results - before.results).max(1).round(4)))[:MOST_LEVELS]
        )
        names = [shorten(level, 24) for level in before.inputs[places]]
    return ([*names, "(missing)"], [*places, -1]) if before.missing_seen else (names, places)


def _draw_lines(axes: Axes, before: Curve, after: Curve, output: int) -> None:
    assert before.edges is not None
    heights, under = 0.25 * before.counts / max(1, before.counts.max()), axes.get_xaxis_transform()
    axes.bar(
        before.edges[:-1],
        heights,
        np.diff(before.edges),
        align="edge",
        color=DENSITY,
        transform=under,
        label="training rows",
    )
    axes.plot(before.inputs, before.results[:, output], color=STYLES["before"], linewidth=3, label="before")
    axes.plot(after.inputs, after.results[:, output], color=STYLES["after"], linewidth=1.5, label="after")
