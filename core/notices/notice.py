"""A notice, and the words that notices share."""

from typing import Literal, TypedDict

from voten.config.schema import Config

Kind = Literal[
    "leak",
    "repeated_rows",
    "outliers",
    "beyond_range",
    "against_direction",
    "count_as_classes",
    "codes",
    "many_levels",
    "few_test_rows",
    "never_predicted",
    "guessing",
]


class Notice(TypedDict):
    kind: Kind
    message: str


def in_python(config: Config) -> bool:
    """Whether remedies should name an estimator's parameters, and not a command's options."""
    return config.dataset.source == "memory"


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}" if count == 1 else f"{count:,} {thing}s"
