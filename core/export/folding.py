"""What SQL and ONNX must do to find a level that is spelled otherwise, since they cannot normalise Unicode.

They undo the usual variants of the levels' own characters. A cell with a rarer variant may or may not be a level,
so it gets no prediction, unless another of its characters shows it to be new.
"""

import math
import string
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from itertools import pairwise
from unicodedata import category, combining, decomposition, normalize

from voten.columns.readers import Level
from voten.columns.spellings import folded, meaning

SPACES = "".join(x for x in map(chr, range(0x3001)) if x.isspace())
ASCII = string.ascii_lowercase + string.digits + string.punctuation + " "
NUMERALS = string.digits + "+-.e"
USUAL = "\t\n\r\u2009\u202f\u3000…№™"  # beside Latin-1, capitals, and typographers' quotes and dashes
MIDNIGHT = " 00:00:00"  # which a level that is a date may gain


@dataclass
class Folding:
    exact: dict[str, int]  # the levels that fold as another does, such as a and A
    words: dict[str, float]  # by folded text, what the model reads
    numbers: dict[Decimal, float]  # likewise, of the levels that are numbers
    variants: dict[str, str]  # each text that is undone, and what it folds to. ASCII's capitals are left out
    settled: str  # the characters beyond ASCII that may remain then, and need no change
    doubtful: str  # the rarer variants


def folding(reader: Level) -> Folding:
    blanks = [word + ending for word in reader.missing for ending in ("", ",0", ",00")]
    known = reader.loose | {
        key: math.nan for x in blanks if reader.means_missing(x) and isinstance(key := meaning(x), str)
    }
    exact = {x: own for x, own in reader.numbers.items() if known[meaning(x)] != own}
    words = {key: number for key, number in known.items() if isinstance(key, str)}
    numbers = {key: number for key, number in known.items() if isinstance(key, Decimal)}
    alphabet = set("".join(words) + MIDNIGHT + NUMERALS * bool(numbers or reader.missing_values))
    parts, written = set(_apart("".join(alphabet))), "".join(reader.levels)
    related = {x: fold for x, fold in _folds().items() if parts.issuperset(_apart(fold))}

    variants = {
        x: fold
        for x, fold in related.items()
        if x != fold and (x in written or x in USUAL or "\x7f" < x < "\u0100" or _is_plain_variant(x))
    }
    variants |= {"İ": _folds()["İ"]} if "i" in parts else {}  # which databases lower to a plain i
    joined = {_apart(x): x for x in sorted(alphabet) if len(_apart(x)) > 1}
    joined = {x: joined[x] for x in sorted(joined, key=len, reverse=True) if combining(x[-1]) or x in written}
    swapped = {b + a: a + b for word in words for a, b in pairwise(word) if 0 < combining(a) < combining(b)}

    marks = {mark for x in alphabet for mark in _apart(x)[1:]} - alphabet
    doubtful = marks | {x for x, fold in related.items() if x != fold and x not in variants}
    settled = (parts | alphabet | set(related)) - doubtful - set(variants) - set(ASCII)
    return Folding(
        exact, words, numbers, variants | swapped | joined, "".join(sorted(settled)), "".join(sorted(doubtful))
    )


def _apart(text: str) -> str:
    return normalize("NFD", text)


def _is_plain_variant(character: str) -> bool:
    return character.isprintable() and normalize("NFKC", character) == character


@cache
def _folds() -> dict[str, str]:
    """Of each character that folds to another, or is made of others."""
    characters = (x for x in map(chr, range(1, 0x30000)) if category(x) not in ("Cn", "Co", "Cs"))
    folds = {x: folded(f"!{x}!")[1:-1] for x in characters if category(x) != "Lo" or decomposition(x)}
    return {x: fold for x, fold in folds.items() if (x != fold or decomposition(x)) and x not in string.ascii_uppercase}
