"""`voten train`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from voten.errors import VotenError
from voten.progress import SILENT

from ..column_options import Columns, config_for, split_path
from ..options import JsonFlag, OutOption, Reading, about
from ..terminal import Terminal, score_table


def train(
    words: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FILE] KEY=VALUE",
            help="Your own table or folder of images; and settings, such as dataset=CT train.epochs=5 seed=1.",
        ),
    ] = None,
    *,
    columns: Columns,
    reading: Reading,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Read the data and show the columns, but do not train.")
    ] = False,
    out: OutOption = None,
    resume: Annotated[Path | None, typer.Option(metavar="RUN", help="Finish this interrupted run.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Train a model and save it as a run.

    \b
    Your table:   voten train FILE --target COLUMN
    Your images:  voten train FOLDER, with a subfolder for each class
    Tables:       dataset=cancer (the default, built in), CT, CI, HG_small, MR, RP, HG, AS
                  model=voten (the default), voten_tuned, voten_legible, voten_minus, voten_auto,
                  or a baseline: tree, forest, lightgbm, mlp, nam
    Images:       dataset=digits (built in), mnist, fashion_mnist, cifar10
                  structure=unrestricted (the default), block, l1, l1_plus
    Mosaics:      dataset=digits_mosaic (built in), mnist_mosaic, fashion_mosaic
                  structure=rlstm (the default), shallow, deep, conv_deep, conv_rlstm
    """
    if resume and (words or out or dry_run or columns.given(reading)):
        raise VotenError("--resume goes on with the run's own settings, in its own folder. Give nothing else.")
    config = config_for(*split_path(words or [], columns), columns, reading)
    from voten.data.dataset import row_counts
    from voten.training.distributed import rank
    from voten.workflows import train as workflow

    with Terminal(as_json) as terminal:
        if dry_run:
            _, data = workflow.load(config, terminal)
            counts = row_counts(data.splits)
            summary = "Rows: " + ", ".join(f"{count:,} {split}" for split, count in counts.items())
            terminal.show({"rows": counts, "columns": _decisions(data)}, summary)
            return
        progress = SILENT if rank() else terminal  # under torchrun, the first process speaks for all
        run = workflow.resume(resume, progress) if resume else workflow.train(config, out, progress)
    if rank():
        return
    metrics, rows = run.metrics, run.manifest.rows
    scores = {
        f"validation ({rows['valid']:,} rows)": metrics["valid"],
        f"test ({rows['test']:,} rows)": metrics["test"],
    }
    kept = f"; kept epoch {metrics['best_epoch']} of {len(run.history)}" if run.history else ""
    terminal.show(
        {**about(run), "rows": rows, **metrics, "columns": _decisions(run)},
        score_table(run.title, scores),
        f"{run.size}.",
        f"Fitted on {rows['train']:,} rows in {metrics['seconds']['fit']:.1f} s{kept}.",
        f"Saved {run.path}",
    )


def _decisions(holder: Any) -> list[dict[str, str]]:
    return [vars(decision) for decision in getattr(holder.encoding, "decisions", [])]
