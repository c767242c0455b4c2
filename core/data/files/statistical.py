"""Tables of Stata, SAS and Weka, which are read whole."""

import re
from pathlib import Path

import pandas as pd

from voten.data.files.compression import open_bytes
from voten.data.files.tables import formats_extra
from voten.data.files.text_tables import detect_encoding, open_lines
from voten.progress import Progress


def read_stata(path: Path, encoding: str | None, progress: Progress) -> pd.DataFrame:
    """Value labels are levels. A variable of which only some values have one, such as "refused", may be numbers."""
    with open_bytes(path) as stream:
        frame = pd.read_stata(stream)
    labelled = frame.select_dtypes("category")
    return frame.astype({name: object for name in labelled if labelled[name].cat.categories.inferred_type != "string"})


def read_sas(path: Path, encoding: str | None, progress: Progress) -> pd.DataFrame:
    with open_bytes(path) as stream:
        return pd.read_sas(stream, format="sas7bdat", encoding=encoding or "infer")


def read_sas_transport(path: Path, encoding: str | None, progress: Progress) -> pd.DataFrame:
    with open_bytes(path) as stream:
        return pd.read_sas(stream, format="xport", encoding=encoding or "cp1252")


def read_arff(path: Path, encoding: str | None, progress: Progress) -> pd.DataFrame:
    arff = formats_extra("arff", path)
    with open_lines(path, encoding or detect_encoding(path, progress)) as lines:
        found = arff.load(map(_plainly_typed, lines))
    names = [name for name, _ in found["attributes"]]
    nominal = [name for name, kind in found["attributes"] if isinstance(kind, list)]
    return pd.DataFrame(found["data"], columns=names).astype(dict.fromkeys(nominal, "category"))


def whole_numbers(frame: pd.DataFrame) -> pd.DataFrame:
    """These formats store the label 1 as 1.0."""
    floats = frame.select_dtypes("float").fillna(0)
    return frame.astype(dict.fromkeys(floats.columns[((floats % 1 == 0) & (floats.abs() < 2**53)).all()], "Int64"))


def _plainly_typed(line: str) -> str:
    """The library knows no dates, and would cut the fractions that Weka allows an `integer`."""
    if "@" not in line:
        return line
    attribute = r"""(?i)^(\s*@attribute\s+(?:'[^']*'|"[^"]*"|\S+)\s+)"""
    return re.sub(rf"{attribute}date\b.*", r"\1string", re.sub(rf"{attribute}integer\b.*", r"\1real", line))
