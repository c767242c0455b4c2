"""A model as one query that SQLite, DuckDB and PostgreSQL all take.

Each step is materialised. Merged, the steps would repeat every node once for each knot that reads it.
"""

import math
import textwrap
from collections.abc import Sequence

import numpy as np

from voten.columns.readers import DatePart, Level, Number, Reader, Time
from voten.errors import VotenError
from voten.export.inputs import expectations, exposure_of, inputs
from voten.export.sql_reading import reading_steps
from voten.export.sql_text import Step, double, identifier, joined, literal, number, plus
from voten.scorer.answers import LARGEST_LOG, Classes, Quantity
from voten.scorer.loading import Model
from voten.scorer.network import FIRST, MEAN, MISSING, Layer, Voter

MOST_VOTES = 100_000  # beyond this, a database takes minutes to plan the query
MOST_COLUMNS = 1_600  # in a step. PostgreSQL takes no more, and SQLite 2,000
BRANCHES = 8  # of one CASE, in the search for a knot
LARGEST_LOGIT = 300.0  # PostgreSQL refuses an exp or a quotient that comes too near 0 or infinity

KINDS: dict[type[Reader], str] = {
    Number: "Numbers, with no currency, percent sign or thousands separator",
    Level: "Levels, as text, whole numbers or booleans",
    DatePart: "Dates or timestamps, or text such as 2024-03-31 14:00:00",
    Time: "Numbers of {unit}",
}
HEADING = [
    "A voting network, exported by voten, for SQLite 3.35, DuckDB and PostgreSQL 12 or later.",
    "NULL is a missing value. A row with a value that cannot be read gets NULL for its prediction.",
]


def expected(model: Model) -> list[str]:
    return expectations(model, KINDS)


def query(model: Model, title: str, table: str, keep: Sequence[str]) -> bytes:
    """`keep` names columns to copy. A dot in `table` follows a schema."""
    votes = sum(len(voter.votes) * len(voter.targets) for layer in model.layers for voter in layer.voters)
    _check_size(votes, MOST_VOTES, "votes in its tables", "SQLite, DuckDB and PostgreSQL plan")
    steps = reading_steps(model)
    carried = ["readable", *(["exposure"] if exposure_of(model) else [])]
    for depth, layer in enumerate(model.layers, 1):
        if layer.centre is not None:
            steps.append(Step(f"squashed_{depth}", _squashed(layer), carried))
        steps.append(Step(f"layer_{depth}", _totals(layer), carried))
    if isinstance(model.answers, Classes):
        steps.append(Step("odds", _odds(model.answers)))
        answers = _classes(model.answers)
    else:
        answers = _quantities(model.answers)
    if taken := set(answers) & set(keep):
        raise VotenError(f"Cannot keep the column '{taken.pop()}': the predictions use that name.")

    kept = {f"kept_{place}": identifier(name) for place, name in enumerate(keep, 1)}
    # SQLite would take a quoted name for text if there were no such column, unless it has its table's name.
    source = ".".join(map(identifier, table.split("."))) + " AS source" + _every_row(model)
    parts: list[str] = []
    for step in steps:
        columns = [f"{own} AS {name}" for name, own in step.columns.items()] + list(step.carried)
        columns += list(kept) if parts else [f"source.{own} AS {name}" for name, own in kept.items()]
        _check_size(len(columns), MOST_COLUMNS, "columns in one step", "PostgreSQL takes")
        parts.append(f"voten_{step.name} AS MATERIALIZED (\n{_select(columns, source)}\n)")
        source = f"voten_{step.name}"
    last = [f"{own} AS {identifier(name)}" for name, own in answers.items()] + [f"{x} AS {kept[x]}" for x in kept]
    comments = [line for text in [*HEADING, repr(title), *expected(model)] for line in textwrap.wrap(text, 116)]
    return "".join(
        [*(f"-- {x}\n" for x in comments), "WITH ", ",\n".join(parts), f"\n{_select(last, source)}\n"]
    ).encode()


def _every_row(model: Model) -> str:
    """PostgreSQL takes each condition to keep one row in 200. The comment in the query says why that matters."""
    cells = [f"source.{identifier(column)}" for column in inputs(model)]
    tests = [f"CASE WHEN {cell} IS NULL THEN {n} ELSE {n} END = {n}" for cell in cells[:1] for n in (1, 2, 3)]
    reason = "Always true. If PostgreSQL expects many rows, it spends minutes compiling the query."
    return f"\n-- {reason}\nWHERE " + "\n  AND ".join(tests) if tests else ""


def _check_size(size: int, most: int, what: str, who: str) -> None:
    if size > most:
        raise VotenError(
            f"This network is too large for SQL: it has {size:,} {what}, and {who} up to {most:,}. "
            "Make it smaller with `voten prune`, or export it to onnx or python."
        )


def _select(columns: list[str], source: str) -> str:
    return "SELECT\n  " + ",\n  ".join(columns) + f"\nFROM {source}"


def _squashed(layer: Layer) -> dict[str, str]:
    assert layer.centre is not None
    assert layer.scale is not None
    return {
        f"x{place}": f"{number(top)} / (1 + EXP({_clamped(f'({number(centre)} - x{place}) / {number(scale)}')}))"
        for place, (centre, scale, top) in enumerate(zip(layer.centre, layer.scale, layer.tops, strict=True), 1)
    }


def _totals(layer: Layer) -> dict[str, str]:
    totals = {}
    for target, (name, constant) in enumerate(zip(layer.targets, layer.constant, strict=True)):
        terms = [f"-- {name!r}\n  {double(constant)}"]
        for place, voter in enumerate(layer.voters, 1):
            if target in voter.targets:
                terms.append(f"-- from {voter.name!r}\n    {_vote(voter, target, f'x{place}')}")
        totals[f"x{target + 1}"] = joined(terms, "\n  + ")
    return totals


def _vote(voter: Voter, target: int, value: str) -> str:
    votes: list[float] = voter.votes[:, target].tolist()
    if not voter.knots:
        cases = "".join(f" WHEN {level} THEN {number(vote)}" for level, vote in enumerate(votes[MEAN:], -1))
        return f"CASE {value}{cases} ELSE {double(votes[MISSING])} END"
    # Intercepts and slopes are searched apart: SQLite's planning grows with the square of the constants in arithmetic.
    knots, curve = np.array(voter.knots), np.array(votes[voter.first :])
    slopes = np.diff(curve) / np.diff(knots)
    intercepts = [curve[0], *(curve[:-1] - slopes * knots[:-1]), curve[-1]]
    codes = [f" WHEN {value} = {number(code)} THEN " for code in voter.special]
    intercept = _search(
        value, voter.knots, intercepts, "".join(x + number(votes[n]) for n, x in enumerate(codes, FIRST))
    )
    slope = _search(value, voter.knots, [0, *slopes, 0], "".join(f"{x}0" for x in codes))
    return f"COALESCE({intercept}\n    + {value} * {slope}, {number(votes[MISSING])})"


def _search(value: str, knots: list[float], results: list[float], first_cases: str = "") -> str:
    """The first result holds below the first knot, and each other from its knot up to the next."""
    if not knots:
        return number(results[0])
    size = math.ceil(len(results) / BRANCHES)
    starts = range(0, len(results), size)
    *earlier, last = (_search(value, knots[x : x + size - 1], results[x : x + size]) for x in starts)
    last = double(results[-1]) if size == 1 else last
    gap = "\n      " if size > 1 else " "
    cases = (
        f"{gap}WHEN {value} < {number(knot)} THEN {x}" for knot, x in zip(knots[size - 1 :: size], earlier, strict=True)
    )
    return f"CASE{first_cases}{''.join(cases)}{gap}ELSE {last} END"


def _clamped(value: str, most: float = LARGEST_LOGIT) -> str:
    return f"CASE WHEN ABS({value}) > {number(most)} THEN SIGN({value}) * {number(most)} ELSE {value} END"


def _odds(classes: Classes) -> dict[str, str]:
    logits = [f"x{place}" for place in range(1, len(classes.names) + 1)] if len(classes.names) > 2 else ["0e0", "x1"]
    return {f"odds{place}": f"readable * EXP({_clamped(logit)})" for place, logit in enumerate(logits)}


def _classes(classes: Classes) -> dict[str, str]:
    odds = [f"odds{place}" for place in range(len(classes.names))]
    chances = [f"{own} / ({joined(odds, ' + ')})" for own in odds]
    if classes.threshold is None:
        tests = [joined([f"{own} >= {other}" for other in odds[place:]], " AND ") for place, own in enumerate(odds)]
    else:
        tests = [f"{chances[1]} {sign} {number(classes.threshold)}" for sign in ("<", ">=")]
    cases = "".join(f"\n    WHEN {test} THEN {literal(name)}" for test, name in zip(tests, classes.names, strict=True))
    return {"prediction": f"CASE{cases} END"} | {f"p_{name}": x for name, x in zip(classes.names, chances, strict=True)}


def _quantities(quantity: Quantity) -> dict[str, str]:
    rate = f"EXP({_clamped('x1', LARGEST_LOG)})" if quantity.log_link else f"({plus('x1', quantity.offset)})"
    if quantity.exposure:
        return {"prediction": f"readable * {rate} * exposure", "rate": f"readable * {rate}"}
    return {"prediction": f"readable * {rate}"}
