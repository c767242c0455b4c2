"""The raw columns that an export takes."""

from voten.columns.readers import Number, Reader, Time, by_column
from voten.scorer.answers import Quantity
from voten.scorer.loading import Model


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


def currency_of(model: Model, column: str) -> str | None:
    """In the training table. Empty if its numbers had only other signs or separators, and None if they were plain."""
    form = (model.encoding.get("formats") or {}).get(column, {})
    return form.get("currency") or ("" if form.get("ornate") or form.get("grouped") else None)


def output_names(model: Model) -> list[str]:
    if isinstance(model.answers, Quantity):
        return ["prediction", "rate"] if model.answers.exposure else ["prediction"]
    return ["prediction", *(f"p_{name}" for name in model.answers.names)]


def input_names(model: Model) -> dict[str, str]:
    """By column, for ONNX, where an input cannot share its name with an output."""
    outputs = set(output_names(model))
    names = {column: column for column in inputs(model)}
    for column in [x for x in names if x in outputs]:
        while names[column] in outputs or names[column] in inputs(model):
            names[column] += "_"
        outputs.add(names[column])
    return names
