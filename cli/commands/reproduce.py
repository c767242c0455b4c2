"""`voten reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from voten.errors import VotenError, listed

from ..column_options import ConfigDirOption
from ..options import JsonFlag, saved
from ..terminal import Terminal, text_table
from .sweep import Launching, failures, job_records


def reproduce(
    name: Annotated[str, typer.Argument(metavar="NAME", help="tabular, mlp, pruning, cnn, rnn, or one of your own.")],
    changes: Annotated[
        list[str] | None, typer.Argument(metavar="KEY=VALUES", help="In place of the experiment's own, as seed=0.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="A trial on little data, in minutes.")] = False,
    *,
    launching: Launching,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: outputs/NAME, or NAME-quick.")] = None,
    config_dir: ConfigDirOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Run a whole experiment, and write its table and figures.

    Data that is absent is skipped, and so are runs that have finished.
    """
    from voten.config.own import OwnConfigs
    from voten.experiments.reproduce import conclude, read_experiment, run_sweeps
    from voten.experiments.sweep import finished_runs

    own = OwnConfigs(folder=config_dir)
    experiment = read_experiment(name, config_dir)
    root = out or Path("outputs", f"{name}-quick" if quick else name)
    changes = [*experiment.quick, *(changes or [])] if quick else changes or []
    with Terminal(as_json) as terminal:
        jobs, absent = run_sweeps(experiment, changes, lambda jobs: launching.run(jobs, root, terminal), own)
        skipped = f"Skipped, because the data is absent: {listed(absent)}. See `voten data`." if absent else ""
        if not (runs := finished_runs(jobs)):
            advice = "" if quick else "--quick also uses data that is built in."
            raise VotenError(" ".join([skipped, *failures(jobs), advice]).strip())
        text, files = conclude(experiment, runs, root, terminal)
        if as_json and skipped:
            terminal.notice(skipped)
    terminal.show(
        {"rows": text.to_dict("records"), "files": files, "absent": absent, "jobs": job_records(jobs)},
        text_table(f"{experiment.title} (quick trial)" if quick else experiment.title, text),
        skipped,
        *failures(jobs),
        saved(*files),
    )
    if failures(jobs):
        raise typer.Exit(1)
