"""`voten reproduce`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from voten.errors import VotenError, listed, unknown

from ..options import JsonFlag, saved
from .sweep import Launching, failures, job_records, make_jobs

if TYPE_CHECKING:
    from voten.experiments.sweep import Job


def reproduce(
    name: Annotated[str, typer.Argument(metavar="NAME", help="tabular, mlp, pruning, cnn or rnn.")],
    changes: Annotated[
        list[str] | None, typer.Argument(metavar="KEY=VALUES", help="In place of the experiment's own, as seed=0.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="A trial on little data, in minutes.")] = False,
    *,
    launching: Launching,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Default: outputs/NAME, or NAME-quick.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run a whole experiment, and write its table and figures.

    Data that is absent is skipped, and so are runs that have finished.
    """
    from voten.config.composer import compose_config, options_of

    from ..terminal import Terminal, text_table

    if name not in options_of("experiment"):
        raise unknown("experiment", name, options_of("experiment"))
    from voten.config.schema import parse
    from voten.config.sizing import read_conf
    from voten.data.published.catalogue import status
    from voten.experiments.reproduce import Experiment, conclude

    experiment = parse(Experiment, read_conf(f"experiment/{name}.yaml"))
    root = out or Path("outputs", name + "-quick" * quick)
    every: list[Job] = []
    absent: dict[str, None] = {}
    with Terminal(as_json) as terminal:
        for words in experiment.sweeps:
            by_key = {word.partition("=")[0]: word for word in [*words, *experiment.quick * quick, *(changes or [])]}
            jobs = make_jobs(list(by_key.values()), compose_config)
            absent |= {x.config.dataset.name: None for x in jobs if x.config and status(x.config.dataset) == "absent"}
            jobs = [job for job in jobs if not (job.config and job.config.dataset.name in absent)]
            _share_pretraining(jobs, every)
            launching.run(jobs, root, terminal)
            every += jobs
        skipped = [f"Skipped, because the data is absent: {listed(absent)}. See `voten data`."] * bool(absent)
        runs = list(dict.fromkeys(job.run for job in every if job.run and job.status != "failed"))
        if not runs:
            raise VotenError(
                " ".join([*skipped, *failures(every), "--quick also uses data that is built in." * (not quick)])
            )
        text, files = conclude(experiment, runs, root, terminal)
        if as_json and skipped:
            terminal.notice(skipped[0])
    terminal.show(
        {"rows": text.to_dict("records"), "files": files, "absent": list(absent), "jobs": job_records(every)},
        text_table(experiment.title + " (quick trial)" * quick, text),
        *skipped,
        *failures(every),
        saved(*files),
    )
    if failures(every):
        raise typer.Exit(1)


def _share_pretraining(jobs: "list[Job]", earlier: "list[Job]") -> None:
    """A structured CNN starts from the unrestricted one with otherwise the same settings."""
    from voten.config.composer import compose_config

    for job in jobs:
        for other in earlier:
            differing = set(other.settings) - set(job.settings)
            if job.config and other.status != "failed" and differing == {"structure=unrestricted"}:
                job.config = compose_config([*job.settings, f"structure.start_from={other.run}"])
