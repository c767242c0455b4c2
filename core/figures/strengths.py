"""The single-sighted strengths of nodes."""

from pathlib import Path

import numpy as np

from voten.figures.canvas import canvas, shorten
from voten.metrics import Array


def draw_strengths(nodes: list[str], classes: list[str], seen: Array, raw: Array, title: str, path: Path) -> None:
    """`seen` and `raw` are `[node, class]`: the strengths of the single-sighted function and of the value itself."""
    panels = {"single-sighted": seen, "raw value": raw}
    with canvas(path, title, 4.6 + 2 * max(1.3, 0.5 * len(classes)), 2.2 + 0.23 * max(len(nodes), 5)) as figure:
        pair = figure.subplots(1, 2, sharey=True)
        for axes, (heading, values) in zip(pair, panels.items(), strict=True):
            image = axes.imshow(values, "Blues", vmin=0.5, vmax=1, aspect="auto")
            axes.set_xticks(range(len(classes)), [shorten(name, 20) for name in classes], rotation=40, ha="right")
            axes.set_title(heading)
            for (row, column), value in np.ndenumerate(values):
                text = "–" if np.isnan(value) else f"{value:.2f}"
                axes.text(
                    column, row, text, ha="center", va="center", size=7, color="white" if value > 0.8 else "black"
                )
        pair[0].set_yticks(range(len(nodes)), [shorten(name) for name in nodes])
        figure.colorbar(image, ax=pair, label="max(AUC, 1 − AUC)", shrink=0.6, aspect=30)
