"""Rows under the header that are no data: units, or the further headings of a survey."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest

from voten.columns.readers import DatePart, Level, Number, Reader, Time
from voten.data.files.tables import HeadedTable, RawTable
from voten.errors import VotenError
from voten.progress import Progress

MOST_ROWS = 3
ENOUGH_ROWS = 10  # to tell a column's levels
SURVEY_WORDS = re.compile(r'(Open-Ended )?Response|\{"ImportId":.*')  # of SurveyMonkey and Qualtrics


def without_subheaders(
    table: RawTable, missing: Sequence[str], known: Mapping[str, Reader], progress: Progress
) -> RawTable:
    """`known` has the readers of the columns that training has seen."""
    if not isinstance(table, HeadedTable):
        return table
    readers = {place: reader for name, reader in known.items() for place in table.places(name)}
    measures = [Number("", missing, "."), DatePart("", missing, order="day_first"), Time("", missing)]
    count = 0
    while count < min(MOST_ROWS, len(table.head) - 1):
        below = table.head[max(count + 1, min(MOST_ROWS, len(table.head) - 1)) :]
        columns = enumerate(zip_longest(table.head[count], *below, fillvalue=""))
        if not _is_heading([(x, _sign(x, rest, readers.get(place), measures)) for place, (x, *rest) in columns]):
            break
        progress.notice(f"In {table.name}, {table.where(count)} holds units or a further header, and is left out.")
        count += 1
    return replace(table, skipped_rows=table.skipped_rows + count) if count else table


def _is_heading(signs: list[tuple[str, str]]) -> bool:
    """New levels alone could be a new person's, unless they are many or say the same."""
    found, new = Counter(sign for _, sign in signs), [cell for cell, sign in signs if sign == "new"]
    if {cell for cell, _ in signs} == {"", "-"}:  # the measurements have no unit
        return found["gap"] > 2
    if 5 * found["data"] > found["word"] + len(new):
        return False
    return found["word"] + len(new) + found["gap"] >= 2 if found["word"] else 2 * len(new) - len(set(new)) >= 5


def _sign(cell: str, below: list[str], known: Reader | None, measures: Sequence[Reader]) -> str:
    """Whether the cell is like the `data` below, a `word` among measurements, a `new` level or a `gap`."""
    blanks = measures[0].blank_words
    rest = [x for x in below if x.lower() not in blanks]
    if cell.lower() in blanks:
        return "gap" if len(rest) == len(below) and cell in ("", "-") else ""
    if cell in rest:
        return "data" if len(set(rest)) > 1 or len(rest) == len(below) else ""  # a box to tick is headed by its tick
    if isinstance(known, Level) and cell in known.numbers:
        return "data"
    if SURVEY_WORDS.fullmatch(cell):
        return "word"
    if any(_reads(reader, cell) for reader in measures):
        return "data"
    if known and not isinstance(known, Level):
        return "word"
    if rest and any(sum(_reads(reader, x) for x in rest) >= 0.9 * len(rest) for reader in measures):
        return "word"
    if isinstance(known, Level):
        return "new" if _is_new(known, cell) and not all(_is_new(known, x) for x in rest) else "data"
    once = sum(count == 1 for count in Counter(rest).values())
    return "new" if len(rest) >= ENOUGH_ROWS and once <= 0.1 * len(rest) else ""


def _is_new(reader: Level, cell: str) -> bool:
    return _reads(reader, cell) and reader.read(cell) == reader.unseen


def _reads(reader: Reader, cell: str) -> bool:
    try:
        reader.read(cell)
    except VotenError:
        return False
    return True
