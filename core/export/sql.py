"""A model as one query that SQLite, DuckDB and PostgreSQL all take."""

import textwrap
from collections.abc import Mapping, Sequence

import numpy as np

from voten.columns.readers import DatePart, Level, Number, Reader, Time
from voten.errors import VotenError
from voten.export.inputs import expectations, inputs
from voten.export.sql_names import SYSTEM_COLUMNS, names_in_sql
from voten.export.sql_reading import read_features
from voten.export.sql_steps import Steps
from voten.export.sql_text import double, identifier, joined, literal, number, plus, search
from voten.scorer.answers import LARGEST_LOG, Classes, Quantity
from voten.scorer.loading import Model
from voten.scorer.network import FIRST, MEAN, MISSING, Layer, Voter

MOST_VOTES = 100_000  # beyond this, a database takes minutes to plan the query
MOST_COLUMNS = 1_600  # in a step. PostgreSQL takes no more, and SQLite 2,000
LARGEST_LOGIT = 300.0  # PostgreSQL refuses an exp or a quotient that comes too near 0 or infinity

KINDS: dict[type[Reader], str] = {
    Number: "Numbers, or their text as in the training table",
    Level: "Levels, of any type",
    DatePart: "Dates or timestamps, or their text in ISO form or as in the training table",
    Time: "Intervals or times, their text, or numbers of {unit}",
}
HEADING = [
    "A voting network, exported by voten, for SQLite 3.35, DuckDB and PostgreSQL 12 or later.",
    "NULL is a missing value. A row with a value that cannot be read gets NULL for its prediction.",
]


def expected(model: Model, renamed: Mapping[str, str]) -> list[str]:
    return [*expectations(model, KINDS), *(f"{name!r} is called {new!r}" for name, new in renamed.items())]


def query(model: Model, title: str, table: str, keep: Sequence[str], renamed: Mapping[str, str] | None = None) -> bytes:
    """`keep` names columns to copy. A dot in `table` follows a schema. `renamed` has the model's columns' new names."""
    votes = sum(len(voter.votes) * len(voter.targets) for layer in model.layers for voter in layer.voters)
    _check_size(votes, MOST_VOTES, "votes in its tables", "SQLite, DuckDB and PostgreSQL plan")
    columns, outputs = names_in_sql(model, keep, renamed or {})
    # SQLite would take a quoted name for text if there were no such column, unless it has its table's name.
    cells, let = {column: f"source.{identifier(columns[column])}" for column in inputs(model)}, Steps()
    values, readable, exposure = read_features(let, model, cells)
    for layer in model.layers:
        values = _totals(let, layer, _squashed(let, layer, values))
    if isinstance(model.answers, Classes):
        answers = _classes(let, model.answers, values, readable)
    else:
        answers = _quantities(model.answers, values[0], readable, exposure)
    results = {identifier(name): own for name, own in zip(outputs.values(), answers, strict=True)}
    results |= {identifier(name): let("kept", f"source.{identifier(name)}") for name in keep}

    source = ".".join(map(identifier, table.split(".")))
    if SYSTEM_COLUMNS.intersection(name.lower() for name in columns.values()):
        source = f"(SELECT * FROM {source})"
    prefix = "step_" if table.lower().startswith("voten_") else "voten_"  # a step must not hide the table
    text = let.query(results, f"{source} AS source", _every_row(list(cells.values())), prefix)
    _check_size(let.widest, MOST_COLUMNS, "columns in one step", "PostgreSQL takes")
    comments = [*HEADING, repr(title), *expected(model, renamed or {})]
    return "".join([*(f"-- {line}\n" for x in comments for line in textwrap.wrap(x, 116)), text]).encode()


def _every_row(cells: list[str]) -> str:
    """PostgreSQL takes each condition to keep one row in 200. The comment in the query says why that matters."""
    tests = [f"CASE WHEN {cell} IS NULL THEN {n} ELSE {n} END = {n}" for cell in cells[:1] for n in (1, 2, 3)]
    reason = "Always true. If PostgreSQL expects many rows, it spends minutes compiling the query."
    return f"\n-- {reason}\nWHERE " + "\n  AND ".join(tests) if tests else ""


def _check_size(size: int, most: int, what: str, who: str) -> None:
    if size > most:
        raise VotenError(
            f"This network is too large for SQL: it has {size:,} {what}, and {who} up to {most:,}. "
            "Make it smaller with `voten prune`, or export it to onnx or python."
        )


def _squashed(let: Steps, layer: Layer, values: list[str]) -> list[str]:
    if layer.centre is None or layer.scale is None:
        return values
    return [
        let("squashed", f"{number(top)} / (1 + EXP({_clamped(f'({number(centre)} - {value}) / {number(scale)}')}))")
        for value, centre, scale, top in zip(values, layer.centre, layer.scale, layer.tops, strict=True)
    ]


def _totals(let: Steps, layer: Layer, values: list[str]) -> list[str]:
    totals = []
    for target, (name, constant) in enumerate(zip(layer.targets, layer.constant, strict=True)):
        terms = [f"-- {name!r}\n  {double(constant)}"]
        for value, voter in zip(values, layer.voters, strict=True):
            if target in voter.targets:
                terms.append(f"-- from {voter.name!r}\n    {_vote(voter, target, value)}")
        totals.append(let("total", joined(terms, "\n  + ")))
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
    intercept = search(
        value, voter.knots, intercepts, "".join(x + number(votes[n]) for n, x in enumerate(codes, FIRST))
    )
    slope = search(value, voter.knots, [0, *slopes, 0], "".join(f"{x}0" for x in codes))
    return f"COALESCE({intercept}\n    + {value} * {slope}, {number(votes[MISSING])})"


def _clamped(value: str, most: float = LARGEST_LOGIT) -> str:
    return f"CASE WHEN ABS({value}) > {number(most)} THEN SIGN({value}) * {number(most)} ELSE {value} END"


def _classes(let: Steps, classes: Classes, logits: list[str], readable: str) -> list[str]:
    logits = ["0e0", *logits] if len(logits) == 1 else logits
    odds = [let("odds", f"{readable} * EXP({_clamped(logit)})") for logit in logits]
    chances = [f"{own} / ({joined(odds, ' + ')})" for own in odds]
    if classes.threshold is None:
        tests = [joined([f"{own} >= {other}" for other in odds[place:]], " AND ") for place, own in enumerate(odds)]
    else:
        tests = [f"{chances[1]} {sign} {number(classes.threshold)}" for sign in ("<", ">=")]
    cases = "".join(f"\n    WHEN {test} THEN {literal(name)}" for test, name in zip(tests, classes.names, strict=True))
    return [f"CASE{cases} END", *chances]


def _quantities(quantity: Quantity, logit: str, readable: str, exposure: str | None) -> list[str]:
    rate = f"EXP({_clamped(logit, LARGEST_LOG)})" if quantity.log_link else f"({plus(logit, quantity.offset)})"
    return [f"{readable} * {rate}{x}" for x in ([f" * {exposure}", ""] if exposure else [""])]
