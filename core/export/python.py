"""A model as one Python file that needs only the standard library. Users' text enters it only through `repr`."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import MISSING as NO_DEFAULT
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from voten import errors
from voten.additive import links
from voten.additive.axes import FIRST, MEAN, MISSING, Concept, Levels
from voten.additive.terms import Term
from voten.columns import readers, spellings
from voten.export import plain
from voten.export.inputs import expectations
from voten.runs.portable import Portable, Stage

CARRIED = [errors, spellings, readers, plain, links]
KINDS: dict[type[readers.Reader], str] = {
    readers.Number: "Numbers, or their text",
    readers.Level: "Levels, as text or numbers",
    readers.DatePart: "Dates, or their text",
    readers.Time: "Durations or times of day, or text such as 1:30:00",
}
HEADING = '''"""A voting network, exported by voten. It needs Python 3.10 or later, and no package.

`predict(row)` takes a dict of raw values, with None where one is missing, and returns a dict of predictions.
A value that cannot be read raises a ValueError. The model itself starts at FEATURES.
"""
'''
PREDICT = """def predict(row: Row) -> dict[str, Any]:
    values = {name: read(row) for name, read in FEATURES.items()}
    for layer in LAYERS:
        values = layer(values)
    return ANSWERS(list(values.values()), row)
"""


def expected(model: Portable) -> list[str]:
    return expectations(model, KINDS)


def source(model: Portable, title: str) -> bytes:
    features = zip(model.stages[0].total.features, model.readers, strict=True)
    levels = {feature["name"]: feature["levels"] for feature in model.encoding["features"]}
    lines = ["FEATURES = {", *(f"    {name!r}: {_call(reader)}," for name, reader in features), "}", ""]
    lines += ["LAYERS = [", *(f"    {line}" for stage in model.stages for line in _sum(stage, levels)), "]", ""]
    lines += [f"ANSWERS = {_call(model.link)}", "", "", PREDICT]
    own = "\n".join(lines)
    comments = [f"# {line}" for text in [repr(title), *expected(model)] for line in textwrap.wrap(text, 116)]
    return "\n".join([HEADING, *comments, "", _needed_by(own), "", "", own]).encode()


def _call(value: Any) -> str:
    """The source of a reader or of the answers, without the arguments that have their defaults."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_call(key)}: {_call(item)}" for key, item in value.items()) + "}"
    if not is_dataclass(value):
        return f"float('{value}')" if isinstance(value, float) and not np.isfinite(value) else repr(value)
    arguments = []
    for field in fields(value):
        own, default = getattr(value, field.name), {} if callable(field.default_factory) else field.default
        if default is NO_DEFAULT:
            arguments.append(_call(own))
        elif own != default:
            arguments.append(f"{field.name}={_call(own)}")
    return f"{type(value).__name__}({', '.join(arguments)})"


def _sum(stage: Stage, levels: dict[str, list[str]]) -> Iterator[str]:
    constants = dict(zip(stage.outputs, stage.total.intercept.tolist(), strict=True))
    yield from ["Sum(", f"    constants={constants},", "    terms=["]
    for number, term in enumerate(stage.total.terms):
        if term.outputs:
            yield f"        {'Levels' if isinstance(term.axes[0], Levels) else 'Curves'}("
            yield from (f"            {line}" for line in _arguments(stage, number, term, levels))
            yield "        ),"
    yield from ["    ],", "),"]


def _arguments(stage: Stage, number: int, term: Term, levels: dict[str, list[str]]) -> Iterator[str]:
    [axis], votes = term.axes, [f"[{', '.join(map(_short, row))}]" for row in term.table[:, term.outputs]]

    def table(name: str, keys: Iterable[str], first: int) -> list[str]:
        return [f"{name}={{", *(f"    {key}: {votes[slot]}," for slot, key in enumerate(keys, first)), "},"]

    yield from _sum(Stage(axis.inputs, [term.name]), levels) if isinstance(axis, Concept) else [f"{term.name!r},"]
    yield f"targets={[stage.outputs[output] for output in term.outputs]},"
    if stage.centre is not None and stage.scale is not None:
        yield f"squash=[{_short(stage.centre[number])}, {_short(stage.scale[number])}],"
    elif not term.concept:
        yield f"missing={votes[MISSING]},"
    if isinstance(axis, Levels):
        yield f"unseen={votes[MEAN]},"
        yield from table("levels", map(repr, levels[term.name]), FIRST)
        return
    if axis.special:
        yield from table("special", map(_short, axis.special), FIRST)
    yield from table("knots", map(_short, axis.knots), axis.first)


def _short(number: float) -> str:
    return str(np.float32(number))


def _needed_by(code: str) -> str:
    """The imports and definitions of the carried modules that `code` leads to, as they are written there."""
    imports: dict[str, str] = {}
    definitions: dict[str, str] = {}
    for module in CARRIED:
        lines = inspect.getsource(module).splitlines()
        for node in ast.parse("\n".join(lines)).body:
            match node:
                case ast.Import(names):
                    imports |= {x.name: f"import {x.name}" for x in names}
                case ast.ImportFrom(str(home), names) if not home.startswith("voten"):
                    imports |= {x.name: f"from {home} import {x.name}" for x in names}
                case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
                    definitions[name] = "\n".join(lines[node.lineno - 1 : node.end_lineno])
                case ast.FunctionDef(name) | ast.ClassDef(name):
                    start = min(x.lineno for x in [node, *node.decorator_list])
                    definitions[name] = "\n\n" + "\n".join(lines[start - 1 : node.end_lineno]) + "\n\n"
    used, waiting = set[str](), [code]
    while waiting:
        found = {x.id for x in ast.walk(ast.parse(waiting.pop())) if isinstance(x, ast.Name)} - used
        used |= found
        waiting += [definitions[name] for name in found if name in definitions]
    first = sorted((imports[name] for name in used & set(imports)), key=lambda line: (line[0] == "f", line))
    body = "\n".join(text for name, text in definitions.items() if name in used)
    return re.sub(r"\n{4,}", "\n\n\n", "\n".join([*first, body])).rstrip()
