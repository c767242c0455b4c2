"""Raw rows on which to try an export. They are made from the model, since a run holds no rows."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np
import pandas as pd

from voten.columns.readers import DatePart, Level, Number, OneHot, Reader, Time
from voten.columns.spellings import OTHER, SECONDS
from voten.export.inputs import currency_of, exposure_of, feature_knots, inputs
from voten.runs.portable import Portable

USUAL_ROWS = 300
ODD_CELLS = 30_000  # of the rows with an odd cell, in all, which bounds the time for a wide table
MOST_ODD_ROWS = 300
JUNK = ["1.2.3", "10-20", "1e", "--1", ".", "1 2", "1_000", "twelve", "2023-02-31", "2023-03-01 77:00", "1:61", "'"]


class Spellings(NamedTuple):
    usual: Sequence[Any]  # which every export must read
    odd: Sequence[Any]  # for which it may give no prediction, but never another


def trial_rows(model: Portable) -> tuple[pd.DataFrame, int]:
    """The rows, and how many at the start have only usual cells. Each other has one odd cell, which nothing hides."""
    random, readers = np.random.default_rng(0), inputs(model)
    knots = {reader.column: own for reader, own in feature_knots(model)}
    spellings = {column: _spellings(model, reader, knots.get(column, [])) for column, reader in readers.items()}
    odd = [(column, cell) for column, own in spellings.items() for cell in own.odd]
    odd = [odd[x] for x in random.permutation(len(odd))[: min(MOST_ODD_ROWS, ODD_CELLS // (len(readers) + 1))]]
    rows = USUAL_ROWS + len(odd)
    cells = {x: np.resize(random.permutation(np.array(own.usual, object)), rows) for x, own in spellings.items()}
    for group in (reader for reader in model.readers if isinstance(reader, OneHot)):
        raised = random.integers(len(group.members) + 1, size=rows)
        cells |= {column: (raised == place).astype(int).astype(object) for place, column in enumerate(group.members)}
    for row, (column, cell) in enumerate(odd, USUAL_ROWS):
        cells[column][row] = cell
    return pd.DataFrame(cells, range(rows), dtype=object), USUAL_ROWS


def _spellings(model: Portable, reader: Reader, knots: list[float]) -> Spellings:
    if isinstance(reader, Level):
        return _levels(reader)
    if isinstance(reader, DatePart):
        return _dates(reader, model)
    assert isinstance(reader, Number)
    values = [x + reader.offset for x in [*knots, *np.convolve(knots or [0.0], [0.4, 0.6]).tolist()]] or [0.0]
    values += [code for code in reader.special if math.isfinite(code)]
    blanks = [None, "", " NA", *reader.missing]
    if (exposure := exposure_of(model)) and reader.column == exposure.column:
        usual = [x for x in (0.25, 1.0, 1.5, 2.0) if x not in reader.codes]
        if not isinstance(reader, Time):
            return Spellings(usual, [*JUNK, "2", 0, -1.0, "inf", None])
        values, blanks = usual, []
    if isinstance(reader, Time):
        texts = [str(timedelta(seconds=round(x * SECONDS[reader.unit]))) for x in values]
        return Spellings([*texts, *blanks], [*JUNK, "5", "2:30 pm", "1h 30m", "90 min", "5m", "10:00:00+02:00", None])
    mark, currency = reader.decimal or ".", currency_of(model, reader.column)
    texts = [f"{x!r}\t".replace(".", mark) for x in values]
    if currency is not None:
        marks = str.maketrans({".": mark, ",": OTHER[mark] if reader.decimal else ""})
        texts += [f"{currency}{x:,.2f}".translate(marks) for x in values if 0 < x < 1e15]
    odd = [*JUNK, "1e999", "-1e-999", "-inf", "(2)", "25-", "12%", "1.5K".replace(".", mark), "TRUE", 0, 2, None]
    return Spellings([*values, *texts, *blanks], odd)


def _levels(reader: Level) -> Spellings:
    some = [*reader.levels[:4], *[level for level in reader.levels if not level.isascii()][:4]]
    usual = [f" {level}\u00a0\r" for level in some] + [level.upper() for level in some if level.isascii()]
    odd = [normalize("NFD", level).title().replace(" ", "\t ").replace("'", "’") for level in some]
    odd += ["".join(chr(ord(x) + 0xFEE0) if "!" <= x <= "~" else x for x in level) for level in some]  # full width
    odd += [f"{level}.00" for level in some if level.isdigit()]
    return Spellings(
        [*reader.levels, *usual, "never seen", None, "", "N/A", *reader.missing], [*odd, "TRUE", "0", "2e0"]
    )


def _dates(reader: DatePart, model: Portable) -> Spellings:
    year = reader.column, "year"
    knots = [x for own, x in feature_knots(model) if isinstance(own, DatePart) and (own.column, own.part) == year]
    years = [min(max(round(x), 1902), 2097) for x in (knots or [[2000.0, 2024.0]])[0]]
    moments = [datetime(years[x % len(years)], 1, 1) + timedelta(minutes=8747 * x) for x in range(60)]
    day = {"day_first": "%d/%m/", "month_first": "%m/%d/", None: "%d.%m."}[reader.order]
    forms = [
        "%Y-%m-%d",
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%MZ",
        "%Y-%m-%d %H:%M:%S-09:30",
        f"{day}%Y",
        f"{day}%y %H:%M",
    ]
    texts = [moment.strftime(forms[place % len(forms)]) for place, moment in enumerate(moments)]
    odd = [
        *JUNK,
        "1900-02-29",
        "2000-02-29",
        "2023-13-01",
        "2023-03-xx",
        "3 Mar 2021",
        "March 3, 2021 2:30 PM",
        "2021-04",
    ]
    return Spellings([*texts, None, "", *reader.missing], odd)
