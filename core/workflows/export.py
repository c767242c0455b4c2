"""`voten export`."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd

from voten.columns.readers import Time
from voten.columns.spellings import SECONDS
from voten.config.schema import ReadingConfig
from voten.data.files.inputs import encoded_chunks
from voten.data.files.tables import FrameTable
from voten.errors import VotenError
from voten.export import python, runtimes, sql
from voten.export.inputs import inputs
from voten.export.trial import raw_cells
from voten.files import write_bytes
from voten.progress import SILENT, Progress
from voten.runs.folder import check_output
from voten.runs.voting_run import VotingRun
from voten.scorer.loading import Folder, Model

TRIAL_ROWS = 500
TOLERANCE = 1e-5  # for a quantity above 1, as a share of the largest prediction


@dataclass(frozen=True)
class Exported:
    expects: list[str]  # the columns, by type
    runtime: str | None = None  # in which it was checked
    rows: int = 0
    largest_difference: float | None = None


def export(
    run: VotingRun,
    form: str,
    output: Path,
    progress: Progress = SILENT,
    *,
    threshold: float | None = None,
    table: str = runtimes.CHECKED_TABLE,
    keep: Sequence[str] = (),
) -> Exported:
    """Write the model as `onnx`, `sql` or `python`, unless it fails its check. `table` and `keep` are for SQL."""
    check_output(output, *run.config.dataset.own_files)
    model, sample = Folder(run.path).model(threshold), run.sample["train"].spread(TRIAL_ROWS)
    exposures = None if sample.exposures is None else sample.exposures.numpy()
    cells = raw_cells(run.encoding, sample.values.numpy(), exposures)
    progress.update(task := "Exporting and checking", 0, None)
    if form == "python":
        content, expects = python.source(model, run.title), python.expected(model)
        results = runtimes.in_python(content, _with_durations(model, cells))
    elif form == "sql":
        content, expects = sql.query(model, run.title, table, keep), sql.expected(model)
        results = runtimes.in_sqlite(sql.query(model, run.title, runtimes.CHECKED_TABLE, ()), cells)
    else:
        if not find_spec("onnx"):
            raise VotenError("To export to ONNX, install the extra `onnx`: pip install 'voten[onnx]'")
        from voten.export import onnx_model

        content, expects = onnx_model.graph_of(model, run.title), onnx_model.expected(model)
        results = runtimes.in_onnxruntime(content, model, cells)
    progress.update(task, 1, 1)

    exported = Exported(expects)
    for runtime, found in results.items():
        exported = Exported(
            expects, runtime, len(cells), _difference(run, _with_durations(model, cells), found, runtime)
        )
    write_bytes(output, content)
    return exported


def _with_durations(model: Model, cells: pd.DataFrame) -> pd.DataFrame:
    times = {column: SECONDS[reader.unit] for column, reader in inputs(model).items() if isinstance(reader, Time)}
    return cells.assign(**{column: pd.to_timedelta(cells[column] * size, unit="s") for column, size in times.items()})


def _difference(run: VotingRun, cells: pd.DataFrame, found: pd.DataFrame, runtime: str) -> float:
    """From the run's own predictions in double precision, for the cells as `voten predict` reads them."""
    encoding = run.encoding
    [(rows, _)] = encoded_chunks(FrameTable.of(cells), ReadingConfig(), encoding, SILENT, every_row=True)
    own = encoding.objective.link(rows.logits_of(run.in_double)).numpy() + encoding.target_offset
    columns = [f"p_{name}" for name in encoding.classes] or ["prediction"]
    difference = float(np.abs(found[columns].to_numpy(np.float64) - own).max())
    if not difference <= TOLERANCE * max(1, np.abs(own - encoding.target_offset).max()):
        raise VotenError(
            f"In {runtime}, the export differs from the run by {difference:.3g}, so it was not written. "
            "Try another form, and report this as a fault of voten."
        )
    return difference
