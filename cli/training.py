"""`train`, `evaluate`, `predict` and `runs`."""

from pathlib import Path
from typing import Annotated

import typer

from voten.errors import VotenError

from .options import (
    DecimalOption,
    JsonFlag,
    OutOption,
    RunArgument,
    VerbatimFlag,
    about,
    input_file,
    open_any_run,
)

MOST_CONFUSION_CLASSES = 12


def train(
    settings: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FOLDER] [KEY=VALUE]...", help="Such as dataset=CT model=voten_minus train.epochs=5 seed=1."
        ),
    ] = None,
    out: OutOption = None,
    resume: Annotated[Path | None, typer.Option(metavar="RUN", help="Finish this interrupted run.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Train a model and save it as a run.

    \b
    Tables: dataset=cancer (the default, built in), CT, CI, HG_small
            model=voten (the default), voten_minus, voten_legible
    Images: dataset=digits (built in), mnist, fashion_mnist, cifar10, or a FOLDER of class subfolders
            structure=unrestricted (the default), block, l1, l1_plus
    Mosaics: dataset=digits_mosaic (built in), mnist_mosaic, fashion_mosaic, folder_mosaic
            structure=rlstm (the default), shallow, deep, conv_deep, conv_rlstm
    """
    from .compose import compose_config
    from .terminal import Terminal, score_table

    if resume and (settings or out):
        raise VotenError("--resume goes on with the run's own settings, in its own folder. Give nothing else.")
    config = compose_config(settings or [])
    from voten.runs.voting_run import Run
    from voten.workflows import train as workflow

    with Terminal(as_json) as terminal:
        run = workflow.resume(resume, terminal) if resume else workflow.train(config, out, terminal)
    metrics, rows = run.metrics, run.manifest.rows
    size = f"{metrics['parameters']:,} parameters."
    if isinstance(run, Run):
        widths = [len(run.network.features), *(len(layer.targets) for layer in run.network.layers)]
        size = f"Nodes by layer: {', '.join(map(str, widths))}. {metrics['channels']:,} channels, {size}"
    terminal.show(
        {**about(run), "rows": rows, **metrics},
        score_table(
            run.title,
            {
                f"validation ({rows['valid']:,} rows)": metrics["valid"],
                f"test ({rows['test']:,} rows)": metrics["test"],
            },
        ),
        size,
        f"Fitted on {rows['train']:,} rows in {metrics['seconds']['fit']:.1f} s; "
        f"kept epoch {metrics['best_epoch']} of {len(run.history)}.",
        f"Saved {run.path}",
    )


def evaluate(
    folder: RunArgument = None,
    path: Annotated[
        Path | None,
        typer.Option(
            "--input", metavar="FILE", help="A labelled table, or a folder of class subfolders. Default: the test set."
        ),
    ] = None,
    decimal: DecimalOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Score a run on its test rows, or on a labelled file."""
    from .terminal import Terminal, score_table, table

    with Terminal(as_json) as terminal:
        run = open_any_run(folder, terminal)
        from voten.workflows import predict as workflow

        result = workflow.evaluate(run, input_file(path, decimal), terminal)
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
        confusion if len(classes) <= MOST_CONFUSION_CLASSES else "The confusion matrix is in the output of --json.",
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
    output: Annotated[Path, typer.Option(metavar="FILE", help="Ends in .csv, .tsv or .parquet.")],
    folder: RunArgument = None,
    decimal: DecimalOption = None,
    verbatim: VerbatimFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Write each row's predicted class and probabilities."""
    from .terminal import Terminal

    with Terminal(as_json) as terminal:
        run = open_any_run(folder, terminal)
        from voten.data.inputs import InputFile
        from voten.workflows import predict as workflow

        rows = workflow.predict(run, InputFile(path, decimal), output, terminal, verbatim=verbatim)
    terminal.show(
        {**about(run), "output": output, "samples": rows},
        f"{run.title}: wrote {rows:,} predictions to {output}",
    )


def runs(
    root: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where to look.")] = Path("outputs"),
    as_json: JsonFlag = False,
) -> None:
    """List the runs and their test scores."""
    from voten.runs.manifest import summaries

    from .terminal import Terminal, number, table

    terminal, records, lines = Terminal(as_json), summaries(root), []
    for record in records:
        line = [
            str(Path(record["run"]).relative_to(root)),
            record.get("dataset", "") + " (synthetic)" * record.get("synthetic", False),
            record.get("model", ""),
        ]
        if record["status"] == "finished":
            line += [
                f"{record['channels']:,}" if record["channels"] is not None else "",
                number(record["test"]["accuracy"]),
                number(record["test"]["auc"]),
            ]
        else:
            line += [record["status"]]
        if "error" in record:
            terminal.notice(record["error"])
        lines.append(line)
    listing = table(
        f"Runs under {root}, oldest first, with test scores",
        ["run", "data", "model", "channels", "accuracy", "AUC"],
        lines,
        words=3,
    )
    terminal.show({"runs": records}, listing if records else f"No runs under {root}. Start with `voten train`.")
