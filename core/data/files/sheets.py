"""Tables in workbooks."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd

from voten.columns.spellings import name_key
from voten.data.files.compression import open_bytes
from voten.data.files.tables import HEAD_ROWS, HeadedTable, RawTable, find_header, formats_extra, own_numbers
from voten.errors import VotenError, listed, unknown
from voten.progress import Progress

Sheets = dict[str, Iterable[Sequence[Any]]]  # each sheet's rows
Opener = Callable[[Path], AbstractContextManager[Sheets]]


@contextmanager
def xlsx_sheets(path: Path) -> Iterator[Sheets]:
    import openpyxl  # slow to import

    with open_bytes(path) as stream, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which hold no data
        sheets: Any = openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()  # some programs write wrong ones
        yield {sheet.title: sheet.iter_rows(values_only=True) for sheet in sheets}


@contextmanager
def other_sheets(path: Path) -> Iterator[Sheets]:
    """Of xls, xlsb and ods, where every number is a float."""

    def rows(name: str) -> Iterator[list[Any]]:
        for row in book.get_sheet_by_name(name).to_python(skip_empty_area=False):
            yield [int(x) if isinstance(x, float) and x.is_integer() else x for x in row]

    with open_bytes(path) as stream:
        book = formats_extra("python_calamine", path).load_workbook(stream)
        yield {name: rows(name) for name in book.sheet_names}


@dataclass(frozen=True)
class SheetTable(HeadedTable):
    path: Path
    opener: Opener
    sheet: str

    def locate(self, rows: list[int]) -> list[str]:
        with self.opener(self.path) as sheets:
            return [f"row {number:,}" for number in own_numbers(_rows(sheets[self.sheet]), self.skipped_rows, rows)]

    def _frames(self) -> Iterator[pd.DataFrame]:
        width = len(self.columns)
        with self.opener(self.path) as sheets:
            rows = islice(_rows(sheets[self.sheet]), self.skipped_rows, None)
            while chunk := [(cells + [""] * width)[:width] for _, cells in islice(rows, self.chunk_rows)]:
                yield pd.DataFrame(chunk, dtype=object)  # a number stays one, whatever the text beside it looks like


def open_sheet(path: Path, opener: Opener, sheet: str | None, expected: list[str], progress: Progress) -> RawTable:
    """The named sheet, or else the one that has the most `expected` names and does not just describe another."""
    with opener(path) as sheets:
        if sheet is not None and sheet not in sheets:
            raise unknown("sheet", sheet, sheets)
        heads = {
            name: [list(map(str, cells)) for _, cells in islice(_rows(sheets[name]), HEAD_ROWS)]
            for name in ([sheet] if sheet else sheets)
        }
    headers = {name: find_header(rows, expected) for name, rows in heads.items() if rows}
    if not headers:
        raise VotenError(f"{path} is empty.")
    most = max(matched for (matched, _), _ in headers.values())
    headings = {name: heads[name][number] for name, ((matched, _), number) in headers.items() if matched == most}
    notes = [x for x in headings if any(_lists(heads[x], headings[other]) for other in headings if other != x)]
    best, *others = [name for name in headings if name not in notes] or headings
    if others and most:
        raise VotenError(f"Several sheets of {path} could be meant: {listed([best, *others])}. Choose with --sheet.")
    if notes:
        progress.notice(f"Of {path}, the sheet '{best}' is read, and not '{notes[0]}', which lists its columns.")
    skipped = headers[best][1] + 1
    return SheetTable(str(path), headings[best], heads[best][skipped:], skipped, path, opener, best)


def _lists(rows: list[list[str]], headings: list[str]) -> bool:
    """Whether one column of these rows is largely made of those headings, as in a codebook."""
    keys = {name_key(heading) for heading in headings if any(map(str.isalpha, heading))}
    for column in zip_longest(*rows, fillvalue=""):
        cells = set(map(name_key, column)) - {""}
        if len(cells & keys) >= max(2, min(len(cells), len(keys)) / 2):
            return True
    return False


def _rows(sheet: Iterable[Sequence[Any]]) -> Iterator[tuple[int, list[Any]]]:
    """The rows that are not blank, each with its number."""
    for number, values in enumerate(sheet, 1):
        cells = ["" if value is None else value.strip() if isinstance(value, str) else value for value in values]
        while cells and cells[-1] == "":
            cells.pop()
        if cells:
            yield number, cells
