"""A study's validation scores: in the order of its trials, and against each setting."""

import math
from pathlib import Path

import pandas as pd

from voten.config.words import Space
from voten.figures.canvas import NEUTRAL, POSITIVE, SERIES, canvas, shorten
from voten.metrics import LOSSES
from voten.names import METRIC_NAMES

COLUMNS = 4


def draw_trials(trials: pd.DataFrame, space: Space, metric: str, title: str, path: Path) -> None:
    """A trial without values has the model's own settings."""
    scores, lower = trials[metric], metric in LOSSES
    best, untuned = scores.argmin() if lower else scores.argmax(), trials[list(space)].isna().all(axis=1)
    rows, columns = math.ceil((1 + len(space)) / COLUMNS), min(COLUMNS, 1 + len(space))
    heading = f"{title}: validation {METRIC_NAMES[metric]} of each trial ({'lower' if lower else 'higher'} is better)"
    with canvas(path, heading, 1 + 2.9 * columns, 0.9 + 2.5 * rows) as figure:
        grid = figure.subplots(rows, columns, squeeze=False, sharey=True).flatten()
        for axes, key in zip(grid, ["trial", *space], strict=False):
            values, places = space.get(key), trials[key]
            if isinstance(values, list):
                places = places.map({value: place for place, value in enumerate(values)})
                axes.set_xticks(range(len(values)), [shorten(value, 12) for value in values])
            elif values and values.log:
                axes.set(xscale="log", xlim=(values.low / 1.2, values.high * 1.2))
                axes.xaxis.set_major_formatter("{x:g}")
                axes.xaxis.set_minor_formatter("")
                axes.set_xticks([values.low, float(f"{math.sqrt(values.low * values.high):.1g}"), values.high])
            elif not values or values.step:
                axes.locator_params(axis="x", integer=True)
            axes.plot(places, scores, ".", color=SERIES[0], label="a trial")
            axes.plot(places.iloc[best], scores.iloc[best], "o", color=POSITIVE, label="the best")
            for score in scores[untuned]:
                axes.axhline(score, color=NEUTRAL, linestyle="--", linewidth=0.8, label="untuned")
            axes.set_xlabel(shorten(key.removeprefix("model.").removeprefix("distilling."), 40))
        for axes in grid[1 + len(space) :]:
            axes.set_axis_off()
        figure.legend(*grid[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
