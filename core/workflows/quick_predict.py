"""`voten predict` for a small file, by the scorer. That is done sooner than torch could be imported."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from voten.columns.whole import Columns
from voten.data.encoding import Encoding
from voten.data.files.inputs import InputFile, check_exposed, encoded_chunks, kept_columns, open_for
from voten.data.files.writing import write_table
from voten.data.precision import with_offset
from voten.errors import VotenError
from voten.progress import Progress
from voten.runs.folder import check_output
from voten.runs.stored import StoredRun
from voten.scorer.answers import Classes
from voten.scorer.columns import answer_columns
from voten.scorer.loading import TABLE_BASES, Folder, Model

MOST_BYTES = 1 << 18  # of the file
MOST_WORK = 2e11  # the file's bytes times the weights': NumPy takes about a second for that


def suits(stored: StoredRun, file: InputFile) -> bool:
    if not (stored.manifest.kind == "voting" and stored.manifest.finished and file.path.is_file()):
        return False
    if stored.config.dataset.format in ("baidu", "alimama"):  # the features may first have to be built
        return False
    if any(layer["basis"] not in TABLE_BASES for layer in stored.json("network.json")["layers"]):
        return False
    size = file.path.stat().st_size
    return size <= MOST_BYTES and size * stored.read("weights.safetensors", len) <= MOST_WORK


def predict(
    stored: StoredRun,
    file: InputFile,
    output: Path,
    progress: Progress,
    *,
    keep: Sequence[str] = (),
    verbatim: bool = False,
    threshold: float | None = None,
) -> int:
    """As `predict.predict`."""
    check_output(output, file.path, *stored.config.dataset.own_files)
    encoding = stored.encoding(Encoding)
    model = Folder(stored.folder).model(threshold)

    def frames() -> Iterator[pd.DataFrame]:
        table = open_for(encoding, file, progress)
        kept = kept_columns(table, encoding, keep)
        for rows, cells in encoded_chunks(table, file.reading, encoding, progress):
            if not rows.numbers[0]:  # once for the file
                check_exposed(encoding, rows.exposures, progress)
            yield lines(_answers(model, rows.values, rows.exposures), kept(cells))

    return write_table(output, frames(), progress, verbatim=verbatim)


def lines(own: dict[str, Any], kept: dict[str, Any]) -> pd.DataFrame:
    if taken := set(own) & set(kept):
        raise VotenError(f"Cannot keep the column '{taken.pop()}': the predictions use that name.")
    return pd.DataFrame(own | kept)


def _answers(model: Model, values: Any, exposures: Any) -> dict[str, Any]:
    """In single precision, which is the network's own."""
    logits, answers = values.astype(float), model.answers
    for layer in model.layers:
        logits = layer(logits)
    if isinstance(answers, Classes):
        columns = answer_columns(answers, logits, Columns({}))
        return {name: x if name == "prediction" else x.astype(np.float32) for name, x in columns.items()}
    [rates] = answer_columns(replace(answers, offset=0.0, exposure=None), logits, Columns({})).values()
    columns = {"prediction": rates} if exposures is None else {"prediction": rates * exposures, "rate": rates}
    return {name: with_offset(x.astype(np.float32), answers.offset) for name, x in columns.items()}
