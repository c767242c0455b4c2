"""Numbers as people and spreadsheets write them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pandas as pd
import pyarrow as pa

from voten.data.encoding import MISSING_WORDS
from voten.data.files.tables import RawTable
from voten.errors import VotenError

WORDS = {"true": "1", "false": "0"}
CURRENCY = "[$€£¥₹]"
PATTERNS = {
    mark: rf"[+-]?(([1-9]\d{{0,2}}(\{group}\d{{2,3}})*\{group}\d{{3}}|\d+)(\{mark}\d*)?|\{mark}\d+)(e[+-]?\d+)?"
    r"|[+-]?inf(inity)?"
    for mark, group in [(".", ","), (",", ".")]
}


class NumberReader:
    """Reads one table's numeric columns, chunk by chunk, with one decimal mark for all of it."""

    def __init__(self, table: RawTable, decimal: str | None, missing: Sequence[str], remedy: str = "") -> None:
        self.table, self.decimal, self.missing, self.remedy = table, decimal, missing, remedy

    def read(self, frame: pd.DataFrame) -> pd.DataFrame:
        if frame.select_dtypes("complex").size:
            raise VotenError("Complex data not supported.")
        texts = frame.select_dtypes(exclude=["number", "bool"]).astype("str")
        frame = frame.drop(columns=texts.columns).astype("float64")
        if self.missing:
            frame = frame.mask(frame.isin(pd.to_numeric(pd.Series(self.missing), errors="coerce").tolist()))
        columns: dict[Any, Any] = dict(frame.items())
        tidy = {}
        for name, text in texts.items():
            if not (self.decimal == "," or self.table.semicolons or self.missing):
                with suppress(pa.ArrowInvalid):  # nearly every column is this plain
                    columns[name] = pa.array(text.mask(text == "")).cast(pa.float64()).to_numpy(zero_copy_only=False)
                    continue
            tidy[name] = tidied(text, self.missing)
        if tidy:
            self.decimal = self.decimal or self._find_mark(list(tidy.values()))
        columns |= {name: self._convert(text, texts[name]) for name, text in tidy.items()}
        return pd.DataFrame(columns, frame.index)

    def _find_mark(self, columns: list["pd.Series[Any]"]) -> str | None:
        """The mark that the unambiguous cells use, or None if no cell has a mark."""
        cells = pd.concat([text[text.str.contains(r"[.,]", na=False)] for text in columns])
        point, comma = (cells.str.fullmatch(PATTERNS[mark]) for mark in ".,")
        if (point != comma).any():
            return "." if point.sum() >= comma.sum() else ","
        doubtful = cells[point & (cells.str.contains(",") | self.table.semicolons)]
        if len(doubtful):
            raise VotenError(
                f"In {self.table.name}, {self.table.cite(doubtful[:1])} may have a decimal mark or a thousands "
                "separator. Say which with --decimal . or --decimal ,"
            )
        return "." if point.any() else None

    def _convert(self, text: "pd.Series[Any]", written: "pd.Series[Any]") -> "pd.Series[float]":
        mark = self.decimal or "."
        stray = written[text.notna() & ~text.str.fullmatch(PATTERNS[mark], na=True)]
        signs = written[written.str.contains(CURRENCY, na=False)].str.extract(f"({CURRENCY})")[0]
        if signs.nunique() > 1:
            stray = written[signs.index[signs != signs.mode()[0]]]
        if len(stray):
            marks = f" The decimal mark was taken to be '{mark}'; --decimal changes that."
            raise VotenError(
                f"The column '{written.name}' of {self.table.name} holds numbers, but also {self.table.cite(stray)}. "
                f"Correct such cells, or name a word that means 'missing' with --missing.{self.remedy}"
                + marks
                * bool(stray.str.contains(r"\d[.,]\d").any())
            )
        numbers = text.str.replace("," if mark == "." else ".", "").str.replace(",", ".").astype("float64")
        return numbers.mask(written.str.contains("%", regex=False, na=False), numbers / 100)


def tidied(text: "pd.Series[Any]", missing: Sequence[str]) -> "pd.Series[Any]":
    """Cells without signs of currency or percent, spaces between digits, and words for "missing"."""
    text = text.str.strip().str.lower()
    text = text.mask(text.isin([*MISSING_WORDS, *(word.strip().lower() for word in missing)]))
    text = text.replace(WORDS).str.replace("−", "-")
    for pattern, plain in [
        (rf"^([(+-]?){CURRENCY} ?([\d.,+-])", r"\1\2"),
        (f"(\\d)[ \u00a0\u202f]?(?:{CURRENCY}|%)(\\)?)$", r"\1\2"),
        (r"^\((\d.*)\)$", r"-\1"),  # ledgers write negatives in brackets,
        (r"^(\d.*)-$", r"-\1"),  # or with the sign last
    ]:
        text = text.str.replace(pattern, plain, regex=True)
    spaced = text.str.fullmatch("[+-]?\\d{1,3}([ \u00a0\u202f'’]\\d{3})+([.,]\\d*)?", na=False)
    return text.mask(spaced, text.str.replace("[ \u00a0\u202f'’]", "", regex=True))


def is_number(tidy: "pd.Series[Any]") -> "pd.Series[bool]":
    return tidy.str.fullmatch(PATTERNS["."], na=False) | tidy.str.fullmatch(PATTERNS[","], na=False)
