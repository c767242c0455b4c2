"""The raw columns that an export takes, and the spellings that SQL and ONNX can look up."""

import math
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from voten.columns.readers import DatePart, Level, Number, Reader, Time, by_column
from voten.columns.spellings import MISSING_WORDS, TRUTH
from voten.scorer.answers import Quantity
from voten.scorer.loading import Model

MONTH_SHIFTS = [0, 3, 2, 5, 0, 3, 5, 1, 4, 6, 2, 4]  # of the weekday, in Sakamoto's rule


def exposure_of(model: Model) -> Number | None:
    return model.answers.exposure if isinstance(model.answers, Quantity) else None


def inputs(model: Model) -> dict[str, Reader]:
    return by_column([*model.readers, exposure_of(model)])


def expectations(model: Model, kinds: dict[type[Reader], str]) -> list[str]:
    """A line for each type of column, in the words of `kinds`. Names are quoted, so each line is one line."""
    by_kind: dict[str, list[str]] = {}
    for column, reader in inputs(model).items():
        kind = kinds[type(reader)].format(unit=reader.unit if isinstance(reader, Time) else "")
        by_kind.setdefault(kind, []).append(repr(column))
    return [f"{kind}: {', '.join(columns)}" for kind, columns in by_kind.items()]


def level_spellings(reader: Level) -> dict[str, float]:
    """The usual ways to write each level and a missing value, with what the model reads for them."""
    words = [*reader.levels, *MISSING_WORDS, *reader.missing, *TRUTH]
    for word in list(words):
        with suppress(ValueError):
            if math.isfinite(number := float(word)):
                words += [repr(number), repr(number).removesuffix(".0")]
    found = {word: reader.read(word) for word in in_any_case(words)}
    return {word: number for word, number in found.items() if number != reader.unseen}


def missing_spellings(reader: Number | DatePart) -> list[str]:
    """In lower case."""
    words = [*MISSING_WORDS, "nat", *sorted(reader.missing_words)]
    for value in sorted(reader.missing_values):
        if isinstance(value, datetime):
            words += [str(value), value.isoformat().lower(), str(value).removesuffix(" 00:00:00")]
    return list(dict.fromkeys(words))


def in_any_case(words: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(x for word in words for x in (word, word.lower(), word.upper(), word.title())))


def input_names(model: Model) -> dict[str, str]:
    """By column, for ONNX, where an input cannot share its name with an output."""
    classes = model.encoding["classes"]
    outputs = {"prediction", *(f"p_{name}" for name in classes), *(["rate"] if exposure_of(model) else [])}
    names = {column: column for column in inputs(model)}
    for column in [x for x in names if x in outputs]:
        while names[column] in outputs or names[column] in inputs(model):
            names[column] += "_"
        outputs.add(names[column])
    return names
