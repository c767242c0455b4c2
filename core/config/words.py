"""`key=value` words, in Hydra's grammar."""

import itertools
import math

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, Override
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


def expand_sweep(words: list[str]) -> list[list[str]]:
    """Every combination of the words' values, in Hydra's grammar: `a,b`, `range(1,5)` or `glob(*)`."""
    choices = []
    for word in words:
        override = parse_word(word, sweep=True)
        key, value = override.get_key_element(), override._value
        if override.is_interval_sweep():
            raise VotenError(f"'{word}' has no end of values. List them, or use range().")
        if isinstance(value, Glob):
            choices.append([f"{key}={name}" for name in value.filter(options_of(key))])
        elif override.is_sweep_override():
            choices.append([f"{key}={text}" for text in override.sweep_string_iterator()])
        else:
            choices.append([word])
        if not choices[-1]:
            raise VotenError(f"'{word}' gives no value.")
    if math.prod(map(len, choices)) > MOST_JOBS:
        raise VotenError(f"That is {math.prod(map(len, choices)):,} jobs. The limit is {MOST_JOBS:,}.")
    return [list(job) for job in itertools.product(*choices)]
