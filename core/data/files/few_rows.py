"""A short cut for a few rows, on which the reader of whole columns would spend ten milliseconds."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from voten.columns.building import exposure_reader, readers_for
from voten.columns.readers import Level, OneHot, by_column, cell_of
from voten.data.dataset import Rows
from voten.data.encoding import Encoding, describe_surprises
from voten.errors import VotenError
from voten.progress import Progress

MOST_CELLS = 2000


class FewRows:
    """Reads one cell at a time, as the scorer does."""

    def __init__(self, encoding: Encoding) -> None:
        self.encoding, record = encoding, asdict(encoding)
        self.readers, self.exposure = readers_for(record), exposure_reader(record)
        self.measured = [
            x for x, own in by_column([*self.readers, self.exposure]).items() if not isinstance(own, Level)
        ]
        self.groups = {reader.column for reader in self.readers if isinstance(reader, OneHot)}

    def read(self, frame: pd.DataFrame, progress: Progress) -> Rows | None:
        """None wherever `encoded_chunks` might have a notice or an error to give."""
        names, encoding = frame.columns.tolist(), self.encoding
        if not 0 < frame.size <= MOST_CELLS or len(set(names)) < len(names) or self.groups.intersection(names):
            return None
        if not encoding.missing_by_value:  # the readers know no other way
            return None
        rows = [dict(zip(names, cells, strict=True)) for cells in frame.to_numpy(object).tolist()]
        try:
            if any(_has_format(cell_of(row, name)) for name in self.measured for row in rows):
                return None
            values = np.array([[reader(row) for reader in self.readers] for row in rows], np.float32)
            exposures = np.array([self.exposure(row) for row in rows], np.float32) if self.exposure else None
        except VotenError:
            return None
        if exposures is not None and not ((exposures >= np.finfo(np.float32).tiny) & np.isfinite(exposures)).all():
            return None
        for sentence in describe_surprises(encoding.surprises(values)):
            progress.notice(sentence)
        unknown, numbers = np.full(len(rows), -1), np.arange(len(rows))
        return Rows(values, unknown, numbers, exposures=exposures)


def _has_format(cell: Any) -> bool:
    """One that may be unlike training's: a currency, a decimal mark, an order or a zone."""
    return isinstance(cell, str) or getattr(cell, "tzinfo", None) is not None
