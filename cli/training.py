"""`train`, `evaluate`, `predict` and `runs`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from voten.errors import VotenError

from .options import (
    JsonFlag,
    OutOption,
    Reading,
    RunArgument,
    VerbatimFlag,
    about,
    open_any_run,
)
from .own_data import Columns, config_for, split_path

MOST_CONFUSION_CLASSES = 12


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
    from .terminal import Terminal, score_table

    if resume and (words or out or dry_run or columns.given(reading)):
        raise VotenError("--resume goes on with the run's own settings, in its own folder. Give nothing else.")
    config = config_for(*split_path(words or [], columns), columns, reading)
    from voten.progress import SILENT
    from voten.runs.voting_run import Run
    from voten.training.distributed import rank
    from voten.workflows import train as workflow

    with Terminal(as_json) as terminal:
        if dry_run:
            _, data = workflow.load(config, terminal)
            counts = {split: len(rows) for split, rows in data.splits.items()}
            summary = "Rows: " + ", ".join(f"{count:,} {split}" for split, count in counts.items())
            terminal.show({"rows": counts, "columns": _decisions(data)}, summary)
            return
        progress = SILENT if rank() else terminal  # under torchrun, the first process speaks for all
        run = workflow.resume(resume, progress) if resume else workflow.train(config, out, progress)
    if rank():
        return
    metrics, rows = run.metrics, run.manifest.rows
    size = f"{metrics['parameters']:,} {'parameters' if run.history else 'nodes and leaves'}."
    kept = f"; kept epoch {metrics['best_epoch']} of {len(run.history)}" if run.history else ""
    if isinstance(run, Run):
        widths = [len(run.network.features), *(len(layer.targets) for layer in run.network.layers)]
        size = f"Nodes by layer: {', '.join(map(str, widths))}. {metrics['channels']:,} channels, {size}"
    terminal.show(
        {**about(run), "rows": rows, **metrics, "columns": _decisions(run)},
        score_table(
            run.title,
            {
                f"validation ({rows['valid']:,} rows)": metrics["valid"],
                f"test ({rows['test']:,} rows)": metrics["test"],
            },
        ),
        size,
        f"Fitted on {rows['train']:,} rows in {metrics['seconds']['fit']:.1f} s{kept}.",
        f"Saved {run.path}",
    )


def _decisions(holder: Any) -> list[dict[str, str]]:
    return [vars(decision) for decision in getattr(holder.encoding, "decisions", [])]


def evaluate(
    folder: RunArgument = None,
    path: Annotated[
        Path | None,
        typer.Option(
            "--input", metavar="FILE", help="A labelled table, or a folder of class subfolders. Default: the test set."
        ),
    ] = None,
    *,
    reading: Reading,
    as_json: JsonFlag = False,
) -> None:
    """Score a run on its test rows, or on a labelled file."""
    from .terminal import Terminal, score_table, table

    with Terminal(as_json) as terminal:
        run = open_any_run(folder, terminal)
        from voten.workflows import predict as workflow

        result = workflow.evaluate(run, reading.file(path) if path else None, terminal)
    classes = run.encoding.classes
    lines = (
        [f"{n + 1}. {classes[n]}", *(f"{count:,}" for count in counts)] for n, counts in enumerate(result.confusion)
    )
    confusion = table(
        "Rows by true and predicted class",
        ["true \\ predicted", *(f"{n + 1}." for n in range(len(classes)))],
        lines,
    )
    terminal.show(
        {
            **about(run),
            "test": result.scores,
            "samples": result.rows,
            "classes": classes,
            "confusion": result.confusion,
        },
        score_table(run.title, {f"{path.name if path else 'test'} ({result.rows:,} rows)": result.scores}),
        *[confusion if len(classes) <= MOST_CONFUSION_CLASSES else "--json gives the confusion matrix."]
        * bool(classes),
    )


def predict(
    path: Annotated[
        Path,
        typer.Option(
            "--input",
            metavar="FILE",
            help="A table, whose columns are matched by name; or an image, or a folder of them.",
        ),
    ],
    output: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .csv, .tsv, .parquet or .xlsx.")],
    folder: RunArgument = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Copy this column, such as an id. May be repeated.")
    ] = None,
    verbatim: VerbatimFlag = False,
    *,
    reading: Reading,
    as_json: JsonFlag = False,
) -> None:
    """Write each row's prediction and probabilities."""
    from .terminal import Terminal

    with Terminal(as_json) as terminal:
        run = open_any_run(folder, terminal)
        from voten.workflows import predict as workflow

        rows = workflow.predict(run, reading.file(path), output, terminal, keep=keep or [], verbatim=verbatim)
    terminal.show(
        {**about(run), "output": output, "samples": rows},
        f"{run.title}: wrote {rows:,} predictions to {output}",
    )


def runs(
    root: Annotated[Path, typer.Argument(metavar="DIR", help="Where to look.")] = Path("outputs"),
    as_json: JsonFlag = False,
) -> None:
    """List the runs and their test scores."""
    from voten.config import METRIC_NAMES
    from voten.runs.manifest import summaries

    from .terminal import Terminal, number, table

    terminal, records, lines = Terminal(as_json), summaries(root), []
    shown = [metric for metric in ("accuracy", "auc", "r2") if any(metric in x.get("test", {}) for x in records)]
    for record in records:
        line = [
            str(Path(record["run"]).relative_to(root)),
            record.get("dataset", "") + " (synthetic)" * record.get("synthetic", False),
            record.get("model", ""),
        ]
        if record["status"] == "finished":
            size = "" if record["channels"] is None else f"{record['channels']:,}"
            line += [size, *(number(record["test"][x]) if x in record["test"] else "" for x in shown)]
        else:
            line += [record["status"]]
        if "error" in record:
            terminal.notice(record["error"])
        lines.append(line)
    listing = table(
        f"Runs under {root}, oldest first, with test scores",
        ["run", "data", "model", "channels", *(METRIC_NAMES[metric] for metric in shown)],
        lines,
        words=3,
    )
    terminal.show({"runs": records}, listing if records else f"No runs under {root}. Start with `voten train`.")
