"""Numbers as people and spreadsheets write them."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from voten.data.encoding import MISSING_WORDS
from voten.errors import VotenError

WORDS = {"true": "1", "false": "0"}
PATTERNS = {
    mark: rf"[+-]?(([1-9]\d{{0,2}}(\{group}\d{{3}})+|\d+)(\{mark}\d*)?|\{mark}\d+)(e[+-]?\d+)?|[+-]?inf(inity)?"
    for mark, group in [(".", ","), (",", ".")]
}


class NumberReader:
    """Reads one file's numeric columns, chunk by chunk, with one decimal mark for the whole file."""

    def __init__(self, path: Path, decimal: str | None, *, semicolons: bool) -> None:
        self.path, self.decimal = path, decimal
        self.semicolons = semicolons  # where they part the fields, "1.234" may well be a thousand

    def read(self, frame: pd.DataFrame) -> pd.DataFrame:
        typed = frame.select_dtypes(["number", "bool"]).columns
        texts = frame.drop(columns=typed).astype("str")
        if self.decimal != "," and not self.semicolons:
            with suppress(pa.ArrowInvalid):  # nearly every file is this plain
                plain = {name: pa.array(texts[name].replace("", None)).cast(pa.float64()) for name in texts}
                return frame.assign(**{str(name): v.to_numpy(zero_copy_only=False) for name, v in plain.items()})
        tidy = {str(name): _tidy(texts[name]) for name in texts}
        self.decimal = self.decimal or self._find_mark(tidy)
        return frame.assign(**{name: self._convert(text, texts[name]) for name, text in tidy.items()})

    def _find_mark(self, columns: dict[str, "pd.Series[Any]"]) -> str | None:
        """The mark that the unambiguous cells use, or None if no cell has a mark."""
        cells = pd.concat([text[text.str.contains(r"[.,]", na=False)] for text in columns.values()])
        point, comma = (cells.str.fullmatch(PATTERNS[mark]) for mark in ".,")
        if (point != comma).any():
            return "." if point.sum() >= comma.sum() else ","
        doubtful = cells[point & (cells.str.contains(",") | self.semicolons)]
        if len(doubtful):
            raise VotenError(
                f"In {self.path}, '{doubtful.iloc[0]}' (data row {doubtful.index[0] + 1:,}) may have a decimal mark "
                "or a thousands separator. Say which with --decimal . or --decimal ,"
            )
        return "." if point.any() else None

    def _convert(self, text: "pd.Series[Any]", written: "pd.Series[Any]") -> "pd.Series[float]":
        mark = self.decimal or "."
        stray = written[text.notna() & ~text.str.fullmatch(PATTERNS[mark], na=True)]
        if len(stray):
            shown = ", ".join(f"'{stray[row][:40]}' (data row {row + 1:,})" for row in stray.index[:3])
            raise VotenError(
                f"The column '{written.name}' of {self.path} must hold numbers, but has {shown}. Correct or empty "
                f"such cells. The decimal mark was taken to be '{mark}'; --decimal changes that."
            )
        return text.str.replace("," if mark == "." else ".", "").str.replace(",", ".").astype("float64")


def _tidy(text: "pd.Series[Any]") -> "pd.Series[Any]":
    text = text.str.strip().str.lower().replace(WORDS).str.replace("−", "-")
    for ledger_negative in (r"^\((\d.*)\)$", r"^(\d.*)-$"):
        text = text.str.replace(ledger_negative, r"-\1", regex=True)
    spaced = text.str.fullmatch("[+-]?\\d{1,3}([ \u00a0\u202f'’]\\d{3})+([.,]\\d*)?", na=False)
    text = text.mask(spaced, text.str.replace("[ \u00a0\u202f'’]", "", regex=True))
    return text.mask(text.isin(MISSING_WORDS))
