"""Training curves."""

from pathlib import Path

from matplotlib.ticker import MaxNLocator

from voten.figures.canvas import NEUTRAL, SERIES, canvas


def draw_history(history: list[dict[str, float]], best_epoch: int, title: str, path: Path) -> None:
    known = {"auc": "AUC", "accuracy": "accuracy", "r2": "R²", "share_below": "share below"}
    panels = {
        "loss": {"train_loss": "training, with any penalty", "loss": "validation"},
        "validation score": {key: name for key, name in known.items() if key in history[0]},
    }
    with canvas(path, f"Training: {title}", 9, 3.4) as figure:
        for axes, (label, curves) in zip(figure.subplots(1, 2), panels.items(), strict=True):
            for colour, (key, name) in zip(SERIES, curves.items(), strict=False):
                axes.plot([x["epoch"] for x in history], [x[key] for x in history], ".-", color=colour, label=name)
            axes.axvline(best_epoch, color=NEUTRAL, linestyle=":", label="weights kept")
            axes.set(xlabel="epoch", ylabel=label)
            if label == "loss" and max(x["train_loss"] for x in history) > 50 * history[-1]["loss"] > 0:
                axes.set_yscale("log")  # a penalty can dwarf all else
                axes.yaxis.set_major_formatter("{x:g}")
                axes.yaxis.set_minor_formatter("")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            axes.legend()
