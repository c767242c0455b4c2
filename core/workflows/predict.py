"""`voten predict`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from voten.data.dataset import Rows
from voten.data.files.inputs import InputFile
from voten.data.files.writing import write_table
from voten.errors import VotenError
from voten.progress import SILENT, Progress
from voten.runs.base import BaseRun
from voten.runs.folder import check_output


def predict(
    run: BaseRun,
    file: InputFile,
    output: Path,
    progress: Progress = SILENT,
    *,
    keep: Sequence[str] = (),
    verbatim: bool = False,
) -> int:
    """Write one line for each row or image of `file`, in order, and return how many. `keep` names columns to copy."""
    check_output(output, file.path, *run.config.dataset.own_files)
    classes = run.encoding.classes

    def lines(rows: Rows, extra: dict[str, Any]) -> pd.DataFrame:
        logits = run.network.logits(rows.values)
        own = {"prediction": logits[:, 0].numpy()}
        if classes:
            chances = run.encoding.objective.link(logits).numpy()
            own = {"prediction": np.array(classes, object)[chances.argmax(1)]}
            own |= {f"p_{name}": column for name, column in zip(classes, chances.T.astype(np.float32), strict=True)}
        if taken := set(own) & set(extra):
            raise VotenError(f"Cannot keep the column '{taken.pop()}': the predictions use that name.")
        return pd.DataFrame(own | extra)

    frames = (lines(rows, extra) for rows, extra in run.read_input(file, progress, keep=keep))
    return write_table(output, frames, progress, verbatim=verbatim)
