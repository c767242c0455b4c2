"""The one exception that means "the user can fix this". The command line exits with 2 on it."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from typing import Any


class VotenError(ValueError):
    """Bad input. The message names the cause and the remedy."""


def unknown(what: str, name: str, choices: Iterable[str]) -> VotenError:
    """An error for a name that is not among `choices`, with the nearest one that is."""
    by_folded = {choice.casefold(): choice for choice in choices}
    message = f"Unknown {what} '{name}'."
    if nearest := get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5):
        message += f" Did you mean '{by_folded[nearest[0]]}'?"
    if by_folded:
        message += f" Choose from: {listed(by_folded.values())}."
    return VotenError(message)


def from_extra(module: str, extra: str, purpose: str) -> Any:
    """A module that only some users need. `purpose` says what for, as in "To tune"."""
    try:
        return import_module(module)
    except ImportError as error:
        raise VotenError(f"{purpose}, install the extra `{extra}`: pip install 'voten[{extra}]'") from error


def listed(names: Iterable[str], most: int = 12) -> str:
    """Names for a message, cut short when there are many."""
    names = list(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
