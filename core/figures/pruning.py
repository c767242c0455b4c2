"""The score against the share of channels pruned."""

from pathlib import Path

import pandas as pd

from voten.figures.canvas import NEUTRAL, SERIES, canvas, shorten


def draw_pruning(
    log: pd.DataFrame, channels: int, lines: dict[str, float], metric: str, title: str, path: Path
) -> None:
    """`log` has an `event`, a `score` and the `channels` left in each row. `lines` starts with the unpruned score."""
    pruned = 1 - log.channels.astype(float) / max(channels, 1)
    tuned = log.event == "finetune"
    with canvas(path, f"Pruning: {title}", 7, 4.4) as figure:
        axes = figure.subplots()
        axes.plot([0, *pruned], [next(iter(lines.values())), *log.score], color=SERIES[0], label="pruned")
        if tuned.any():
            axes.plot(pruned[tuned], log.score[tuned], "o", color=SERIES[0], label="after fine-tuning")
        for colour, (name, score) in zip([NEUTRAL, SERIES[1]], lines.items(), strict=False):
            axes.axhline(score, color=colour, linestyle="--", linewidth=1, label=shorten(name, 50))
        axes.set(xlabel=f"share of the {channels:,} channels pruned", ylabel=f"validation {metric}", xlim=(0, 1.01))
        axes.xaxis.set_major_formatter("{x:.0%}")
        axes.legend()
