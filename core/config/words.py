"""`key=value` words, in Hydra's grammar."""

import itertools
import math
from dataclasses import dataclass
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, IntervalSweep, Override, RangeSweep
from hydra.errors import HydraException

from voten.config.presets import options_of
from voten.errors import VotenError

MOST_JOBS = 10_000
# Taken as typed: Hydra's grammar refuses much that a path may hold.
PATH_KEYS = ("dataset.path", "dataset.table.test_path", "structure.start_from")


def parse_word(word: str, *, sweep: bool = False) -> Override:
    key, equals, value = word.partition("=")
    if not equals and not word.startswith("~"):
        raise VotenError(f"'{word}' is not a setting. Write settings as key=value, such as dataset=CT.")
    if key in PATH_KEYS and not value.startswith(("'", '"')) and value != "null":
        escaped = value.rstrip("\\").replace("'", "\\'").replace("${", "\\${")
        word = f"{key}='{escaped}'"
    try:
        override: Override = OverridesParser.create().parse_override(word)
    except HydraException as error:
        raise VotenError(f"Cannot read the setting '{word}'. Quote a value that has unusual characters.") from error
    if override.is_sweep_override() and not sweep:
        raise VotenError(
            f"'{word}' gives several values. Give one, or use `voten sweep`. A list is written as [64,64]."
        )
    return override


def expand_sweep(words: list[str], folder: Path | None = None) -> list[list[str]]:
    """Every combination of the words' values, in Hydra's grammar: `a,b`, `range(1,5)` or `glob(*)`."""
    choices = []
    for word in words:
        override = parse_word(word, sweep=True)
        if override.is_interval_sweep():
            raise VotenError(f"'{word}' has no end of values. List them, use range(), or use `voten tune`.")
        key = override.get_key_element()
        choices.append([f"{key}={x}" for x in _listed(override, folder)] if override.is_sweep_override() else [word])
    if math.prod(map(len, choices)) > MOST_JOBS:
        raise VotenError(f"That is over {MOST_JOBS:,} jobs, which is the limit.")
    return [list(job) for job in itertools.product(*choices)]


def _listed(override: Override, folder: Path | None) -> list[str]:
    if isinstance(override._value, Glob):
        values = override._value.filter(options_of(override.key_or_group, folder))
    else:
        values = list(itertools.islice(override.sweep_string_iterator(), MOST_JOBS + 1))
    if not values:
        raise VotenError(f"'{override.input_line}' gives no value.")
    return values


@dataclass(frozen=True)
class Span:
    low: float
    high: float
    step: int | None  # for whole numbers
    log: bool


Space = dict[str, Span | list[str]]  # by key: the values that it may take


def split_space(words: list[str], folder: Path | None = None) -> tuple[list[str], Space]:
    """The words that give one value, and the space of those that give several."""
    fixed, space = [], Space()
    for word in words:
        override = parse_word(word, sweep=True)
        if override.is_sweep_override():
            space[override.get_key_element()] = _span(override) or _listed(override, folder)
        else:
            fixed.append(word)
    return fixed, space


def _span(override: Override) -> Span | None:
    value = override._value
    if isinstance(value, IntervalSweep):
        assert value.start is not None
        assert value.end is not None
        span = Span(value.start, value.end, 1 if isinstance(value.start, int) else None, "log" in value.tags)
    elif isinstance(value, RangeSweep) and isinstance(numbers := value.range(), range) and numbers:
        span = Span(min(numbers[0], numbers[-1]), max(numbers[0], numbers[-1]), abs(numbers.step), "log" in value.tags)
    else:
        return None
    if not -math.inf < span.low <= span.high < math.inf:
        raise VotenError(f"'{override.input_line}' must go from a lower number to a higher one.")
    if span.log and (span.low <= 0 or span.step not in (None, 1)):
        raise VotenError(f"'{override.input_line}' has a log scale, so it must start above 0 and have no step.")
    return span
