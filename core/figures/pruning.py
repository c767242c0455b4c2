"""The score against the share of channels pruned."""

from pathlib import Path

import pandas as pd

from voten.figures.canvas import NEUTRAL, SERIES, canvas, shorten
from voten.names import METRIC_NAMES


def draw_pruning(
    log: pd.DataFrame,
    channels: int,
    lines: dict[str, float],
    test: dict[int, float],
    metric: str,
    title: str,
    path: Path,
) -> None:
    """`log` has an `event`, a `score` and the `channels` left in each row. `lines` starts with the unpruned score.

    The curve flatters, since its own rows chose the cuts. So `test` has the test scores, by the channels left.
    """
    pruned = 1 - log.channels.astype(float) / max(channels, 1)
    tuned = log.event == "finetune"
    with canvas(path, f"Pruning: {title}", 7, 4.4) as figure:
        axes = figure.subplots()
        axes.plot(
            [0, *pruned],
            [next(iter(lines.values())), *log.score],
            color=SERIES[0],
            label="on the validation rows, which chose the cuts",
        )
        if tuned.any():
            axes.plot(pruned[tuned], log.score[tuned], "o", color=SERIES[0], label="after fine-tuning")
        for colour, (name, score) in zip([NEUTRAL, SERIES[1]], lines.items(), strict=False):
            axes.axhline(
                score, color=colour, linestyle="--", linewidth=1, label=f"{shorten(name, 26)}, on validation rows"
            )
        if test:
            shares = [1 - left / max(channels, 1) for left in test]
            axes.plot(shares, list(test.values()), "D", color="black", label="on the test rows, before and after")
        axes.set(xlabel=f"share of the {channels:,} channels pruned", ylabel=METRIC_NAMES[metric], xlim=(-0.02, 1.02))
        axes.xaxis.set_major_formatter("{x:.0%}")
        figure.legend(loc="outside lower center", ncols=2)
