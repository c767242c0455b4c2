"""`voten report`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from voten.data.dataset import Dataset, Rows
from voten.data.files.inputs import InputFile
from voten.errors import VotenError
from voten.files import write_text
from voten.notices.notice import Notice
from voten.notices.review import OF_SCORES
from voten.progress import SILENT, Progress
from voten.report.cases import offered_rows
from voten.report.effects import effects_data
from voten.report.images import image_data
from voten.report.page import render
from voten.report.quality import measured_quality, saved_quality
from voten.report.record import record
from voten.report.voting import network_data
from voten.runs.base import TableRun, run_names, take_sample
from voten.runs.folder import check_output
from voten.runs.image_run import ImageRun
from voten.runs.results import default_place
from voten.runs.rows import learned_from, own_table, with_rows, with_rows_if_found
from voten.runs.voting_run import VotingRun
from voten.workflows.evaluate import Questions, claim, evaluate_rows

Record = dict[str, Any]

CASES = 16  # rows of published data, or where rows are asked for without a number


@dataclass(frozen=True)
class Written:
    path: Path
    rows: int  # or images, that it holds
    measured: bool  # False if no rows were found, so that it has only the saved scores


def report(
    runs: Sequence[TableRun | ImageRun],
    output: Path | None,
    *,
    rows: int | None = None,
    by: Sequence[str] = (),
    coarsen: int = 0,
    file: InputFile | None = None,
    progress: Progress = SILENT,
) -> Written:
    """Several runs must all be image runs. The file holds so many `rows` or images: by default, only published ones.

    With `coarsen`, it holds neither those nor the model, and shows no value or level of fewer rows than that.
    """
    first, images = runs[0], [run for run in runs if isinstance(run, ImageRun)]
    output = output or default_place(first.path / ("report-compared.html" if len(runs) > 1 else "report.html"))
    if output.suffix.lower() not in (".html", ".htm"):
        raise VotenError(f"The report is an HTML file. End the name {output} with .html.")
    if len(runs) > max(1, len(images)):
        raise VotenError("Only image runs go side by side in a report. Give one run, or use `voten compare`.")
    if images and by:
        raise VotenError("--by names a column of a table, and this run is on images.")
    if coarsen < 0 or coarsen == 1:
        raise VotenError(f"--coarsen is the fewest rows that may be shown together: 2 or more, not {coarsen}.")
    if rows is not None and rows < 0:
        raise VotenError(f"--rows is how many rows the report holds: 0 or more, not {rows}.")
    check_output(output, file.path if file else None, *first.config.dataset.own_files)
    public = all(run.config.dataset.public for run in runs)
    if coarsen or (rows is None and not public):
        rows = 0
    if isinstance(first, ImageRun):
        found = [with_rows(x, progress, file) if file or rows else with_rows_if_found(x, progress) for x in images]
        shown = image_data(found, rows, progress)
        data: Record = {"images": shown, "notices": _image_notices(images)}
        held, measured = len(shown["examples"]), all(run.sample for run in found)
    else:
        data = _table(first, CASES if rows is None else rows, by, coarsen, file, progress)
        held, measured = len(data.get("rows", [])), data["quality"]["measured"]
    title = first.title if len(runs) == 1 else f"{first.manifest.dataset}: {', '.join(run_names(runs))}"
    write_text(output, render({"title": title, "synthetic": first.manifest.synthetic, "public": public, **data}))
    return Written(output, held, measured)


def _image_notices(runs: list[ImageRun]) -> list[str]:
    return [
        notice["message"] if len(runs) == 1 else f"{name}: {notice['message']}"
        for run, name in zip(runs, run_names(runs), strict=True)
        for notice in run.metrics.get("notices", [])
    ]


def _table(
    run: TableRun, rows: int, by: Sequence[str], coarsen: int, file: InputFile | None, progress: Progress
) -> Record:
    encoding, quality, notices = run.encoding, saved_quality(run), run.metrics.get("notices", [])
    constraints = run.proved_constraints() if isinstance(run, VotingRun) else {}
    data = {
        "aim": _aim(run),
        "record": record(run, coarse=bool(coarsen)) | {"constraints": constraints},
        "coarsen": coarsen,
        "rarest": encoding.rarest,
    }
    sampled, table, columns = _with_table(run, by, file, progress, needed=bool(rows or by))
    if table:
        held_out, own = table.splits[sampled.held_out], bool(table.fingerprint)
        evaluation = evaluate_rows(sampled, [(held_out, columns)], Questions(by=by), progress, own=True)
        quality |= measured_quality(sampled, held_out, asdict(evaluation), coarsen)
        if not own and file:
            quality |= {"split": "given", "file": file.path.name, "learned": False, "fairScores": None}
        elif not learned_from(run, run.held_out):
            notices = evaluation.notices
    data |= {"quality": quality, "notices": [_told(notice, run, coarsen) for notice in notices]}
    if not (isinstance(run, VotingRun) and isinstance(sampled, VotingRun) and encoding.features):
        return data
    described = run if quality["split"] == "given" else sampled  # what it tells of the training rows must be theirs
    data["effects"] = effects_data(described, coarsen, progress)
    data["relevance"] = {
        "sizes": list(zip(encoding.names, described.importances.tolist(), strict=True)),
        "exact": run.glass,
    }
    if coarsen:
        return data
    cases = offered_rows(sampled, table, rows) if table and rows else []
    return data | {"network": network_data(described, progress), "rows": cases}


def _with_table(
    run: TableRun, by: Sequence[str], file: InputFile | None, progress: Progress, *, needed: bool
) -> tuple[TableRun, Dataset | None, Record]:
    """The run with a sample, its table, and the held-out rows' columns `by`. Other rows have no fingerprint."""
    if file and not (run := with_rows(run, progress, file)).manifest.fingerprint:
        chunks = list(run.read_input(file, SILENT, labelled=True, keep=by))
        given = Rows.joined(*(rows for rows, _ in chunks))
        known = given.labels.isfinite() if given.labels.is_floating_point() else given.labels >= 0
        columns = {x: pd.concat(pd.Series(own[x]) for _, own in chunks)[known.numpy()].array for x in by}
        return run, Dataset(run.encoding, run.sample, ""), columns
    try:
        table, columns = own_table(run, run.held_out, by, progress, " Give the table with --input.")
    except VotenError:
        if needed:
            raise
        return run, None, {}
    return replace(run, sample={x: take_sample(rows) for x, rows in table.splits.items()}), table, columns


def _aim(run: TableRun) -> Record:
    encoding, table = run.encoding, run.config.dataset.table
    named = ("task", "target", "classes", "subjects", "outputs", "unit", "threshold")
    return {
        **{name: getattr(encoding, name) for name in named},
        "offset": encoding.target_offset,
        "factors": encoding.objective.has_factors,
        "meaning": encoding.output_meaning(),
        "quantile": encoding.loss_shape if encoding.loss == "quantile" else None,
        "claim": claim(run),
        "weight": table and table.weight,
    }


def _told(notice: Notice, run: TableRun, coarsen: int) -> str:
    """Notices on the data may cite its values, and that on outliers cites rows."""
    kind = notice["kind"]
    if (kind == "outliers" and not run.config.dataset.public) or (
        coarsen and kind not in (*OF_SCORES, "repeated_rows")
    ):
        return f"A notice of the kind '{kind}' is withheld, as it may cite the data. `voten evaluate` shows it."
    return notice["message"]
