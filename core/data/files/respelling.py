"""Levels that are numbers, in a file that was saved with decimal commas."""

from collections.abc import Sequence
from decimal import Decimal

import pandas as pd

from voten.columns.readers import Level
from voten.columns.spellings import DIGITS, meaning
from voten.data.encoding import Feature
from voten.data.files.numbers import NumberReader
from voten.errors import listed


class Respeller:
    """There, 2.001 is the level 2001 and 1,5 the level 1.5, unless they are levels as they stand."""

    def __init__(self, numbers: NumberReader, features: Sequence[Feature]) -> None:
        numbered = [x for x in features if any(isinstance(meaning(level), Decimal) for level in x.levels)]
        self.numbers, self.readers = numbers, [Level(x.name, levels=x.levels) for x in numbered]
        self.changed: set[str] = set()

    def read(self, frame: pd.DataFrame) -> pd.DataFrame:
        for reader in self.readers:
            cells = frame[reader.column]
            marked = cells[cells.str.contains("[.,]")].unique()
            plain = {x: x.replace(".", "").replace(",", ".") for x in marked if DIGITS[","].fullmatch(x.lstrip("-"))}
            known = {x: y for x, y in plain.items() if meaning(x) not in reader.loose and meaning(y) in reader.loose}
            if known and self._has_commas():
                frame[reader.column] = cells.replace(known)
                self.changed.add(reader.column)
        return frame

    def notices(self) -> list[str]:
        names, table = listed(sorted(self.changed)), self.numbers.table.name
        return [f"{table} has the decimal mark ',' in the levels of {names}, and is read so."] * bool(self.changed)

    def _has_commas(self) -> bool:
        given = self.numbers.marks.given
        return given == "," if given else self.numbers.table.semicolons or bool(self.numbers.with_commas)
