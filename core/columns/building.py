"""The readers of a run's features, from its `encoding.json`."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voten.columns.readers import DatePart, Level, Number, OneHot, Reader, Time
from voten.columns.spellings import FIRST_YEAR

Record = dict[str, Any]


def readers_for(encoding: Record) -> list[Reader]:
    return [reader_for(feature, encoding) for feature in encoding["features"]]


def reader_for(feature: Record, encoding: Record) -> Reader:
    name, missing, levels = feature["name"], encoding.get("missing") or (), feature["levels"]
    if date := feature.get("date"):
        clock = date.get("zone"), date.get("first_year", FIRST_YEAR)
        return DatePart(date["column"], missing, date["part"], date["order"], levels or (), *clock)
    if feature["kind"] == "numeric":
        codes = feature.get("special", ())
        special = dict(zip(codes, parted(codes).tolist(), strict=True))
        special |= dict.fromkeys(feature.get("unmet", ()), math.nan)
        return _number(name, encoding, offset=feature.get("offset", 0.0), special=special)
    if members := feature.get("one_hot"):
        return OneHot(name, missing, levels, bool(feature.get("pooled")), members)
    return Level(name, missing, levels, bool(feature.get("pooled")))


def _number(name: str, encoding: Record, **coding: Any) -> Number:
    form, missing = (encoding.get("formats") or {}).get(name, {}), encoding.get("missing") or ()
    if form.get("unit"):
        clock = {"unit": form["unit"], "minutes_first": form["minutes_first"], "zone": form.get("zone")}
        return Time(name, missing, **clock, **coding)
    return Number(name, missing, form.get("decimal"), **coding)


def parted(special: Sequence[float]) -> NDArray[np.float32]:
    """Rising special values in single precision, kept apart where that would merge them."""
    codes = np.array(special, np.float32)
    for place in range(1, len(codes)):
        if codes[place] <= codes[place - 1]:
            codes[place] = np.nextafter(codes[place - 1], np.float32("inf"))
    return codes


def exposure_reader(encoding: Record) -> Number | None:
    return _number(encoding["exposure"], encoding) if encoding.get("exposure") else None
