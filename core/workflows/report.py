"""`voten report`."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from voten.errors import VotenError
from voten.files import write_text
from voten.notices.notice import Notice
from voten.notices.review import OF_SCORES
from voten.progress import SILENT, Progress
from voten.report.cases import offered_rows, typical_row
from voten.report.effects import effects_data, relevance_data
from voten.report.images import image_data
from voten.report.page import render
from voten.report.quality import quality
from voten.report.record import record
from voten.report.voting import network_data
from voten.runs.base import TableRun, run_names
from voten.runs.folder import check_output
from voten.runs.image_run import ImageRun
from voten.runs.results import default_place
from voten.runs.rows import learned_from, own_table, with_rows
from voten.runs.voting_run import VotingRun
from voten.workflows.evaluate import Questions, claim, evaluate_rows

Record = dict[str, Any]


def report(
    runs: Sequence[TableRun | ImageRun],
    output: Path | None,
    *,
    rows: bool = True,
    by: Sequence[str] = (),
    coarsen: int = 0,
    progress: Progress = SILENT,
) -> Path:
    """Several runs must all be image runs. Without `rows`, the file holds no row or image of the data.

    With `coarsen`, it holds no model either, and shows no value or level of fewer rows than that.
    """
    runs = [with_rows(run, progress) for run in runs]
    first, images, rows = runs[0], [run for run in runs if isinstance(run, ImageRun)], rows and not coarsen
    output = output or default_place(first.path / ("report-compared.html" if len(runs) > 1 else "report.html"))
    if output.suffix.lower() not in (".html", ".htm"):
        raise VotenError(f"The report is an HTML file. End the name {output} with .html.")
    if len(runs) > max(1, len(images)):
        raise VotenError("Only image runs go side by side in a report. Give one run, or use `voten compare`.")
    if images and by:
        raise VotenError("--by names a column of a table, and this run is on images.")
    if coarsen < 0 or coarsen == 1:
        raise VotenError(f"--coarsen is the fewest rows that may be shown together: 2 or more, not {coarsen}.")
    check_output(output, *first.config.dataset.own_files)
    if isinstance(first, ImageRun):
        data = {"images": image_data(images, rows, progress), "notices": _image_notices(images)}
    else:
        data = _table(first, rows, by, coarsen, progress)
    title = first.title if len(runs) == 1 else f"{first.manifest.dataset}: {', '.join(run_names(runs))}"
    write_text(output, render({"title": title, "synthetic": first.manifest.synthetic, **data}))
    return output


def _image_notices(runs: list[ImageRun]) -> list[str]:
    return [
        notice["message"] if len(runs) == 1 else f"{name}: {notice['message']}"
        for run, name in zip(runs, run_names(runs), strict=True)
        for notice in run.metrics.get("notices", [])
    ]


def _table(run: TableRun, shows_rows: bool, by: Sequence[str], coarsen: int, progress: Progress) -> Record:
    encoding, (table, columns) = run.encoding, own_table(run, run.held_out, by, progress)
    held_out = table.splits[run.held_out]
    evaluation = evaluate_rows(run, [(held_out, columns)], Questions(by=by), progress, own=True)
    notices = run.metrics.get("notices", []) if learned_from(run, run.held_out) else evaluation.notices
    data = {
        "aim": {
            **{name: getattr(encoding, name) for name in ("task", "target", "classes", "subjects", "outputs", "unit")},
            "offset": encoding.target_offset,
            "factors": encoding.objective.has_factors,
            "meaning": encoding.output_meaning(),
            "quantile": encoding.loss_shape if encoding.loss == "quantile" else None,
            "claim": claim(run),
        },
        "quality": quality(run, held_out, asdict(evaluation), coarsen),
        "record": record(run, coarse=bool(coarsen)) | {"constraints": evaluation.constraints},
        "notices": [_told(notice, shows_rows, coarsen) for notice in notices],
        "coarsen": coarsen,
    }
    if not (isinstance(run, VotingRun) and encoding.features):
        return data
    data |= {"effects": effects_data(run, coarsen, progress), "relevance": relevance_data(run, held_out, progress)}
    if coarsen:
        return data
    return data | {
        "network": network_data(run, progress),
        "rows": offered_rows(run, table) if shows_rows else [],
        "typical": typical_row(encoding, table.splits["train"]),
    }


def _told(notice: Notice, shows_rows: bool, coarsen: int) -> str:
    """Notices on the data may cite its values, and that on outliers cites rows."""
    kind = notice["kind"]
    if (kind == "outliers" and not shows_rows) or (coarsen and kind not in (*OF_SCORES, "repeated_rows")):
        return f"A notice of the kind '{kind}' is withheld, as it may cite the data. `voten evaluate` shows it."
    return notice["message"]
