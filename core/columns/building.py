"""The readers of a run's features, from its `encoding.json`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voten.columns.readers import DatePart, Level, Number, OneHot, Reader, Time

Record = dict[str, Any]


def readers_for(encoding: Record) -> list[Reader]:
    return [reader_for(feature, encoding) for feature in encoding["features"]]


def reader_for(feature: Record, encoding: Record) -> Reader:
    name, missing, levels = feature["name"], encoding["missing"], feature["levels"]
    if date := feature["date"]:
        return DatePart(date["column"], missing, date["part"], date["order"], levels, date["zone"], date["first_year"])
    if feature["kind"] == "numeric":
        return _number(name, encoding, **coding_of(feature))
    if members := feature["one_hot"]:
        return OneHot(name, missing, levels, bool(feature["pooled"]), members)
    return Level(name, missing, levels, bool(feature["pooled"]))


def coding_of(feature: Record) -> Record:
    """The arguments by which a `Number` turns a cell's value into what the model reads."""
    special = dict(zip(feature["special"], parted(feature["special"]).tolist(), strict=True))
    return {"offset": feature["offset"], "special": special | dict.fromkeys(feature["unmet"], math.nan)}


def _number(name: str, encoding: Record, **coding: Any) -> Number:
    form, missing = encoding["formats"].get(name), encoding["missing"]
    if form and form["unit"]:
        return Time(name, missing, unit=form["unit"], minutes_first=form["minutes_first"], zone=form["zone"], **coding)
    return Number(name, missing, form and form["decimal"], **coding)


def parted(special: Sequence[float]) -> NDArray[np.float32]:
    """Rising special values in single precision, kept apart where that would merge them."""
    codes = np.array(special, np.float32)
    for place in range(1, len(codes)):
        if codes[place] <= codes[place - 1]:
            codes[place] = np.nextafter(codes[place - 1], np.float32("inf"))
    return codes


def exposure_reader(encoding: Record) -> Number | None:
    return _number(encoding["exposure"], encoding) if encoding["exposure"] else None
