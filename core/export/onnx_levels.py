"""Levels in an ONNX graph. One that is not spelled as in training is found by a pattern."""

import math
from collections import defaultdict
from decimal import Decimal
from itertools import pairwise

from voten.columns.readers import Level
from voten.export.folding import ASCII, MIDNIGHT, NUMERALS, SPACES, Folding, folding
from voten.export.onnx_graph import INT64, SPACE, Graph, Value, escaped

UNLISTED = -2.0  # no level's number


def level(graph: Graph, reader: Level, text: Value) -> tuple[Value, Value]:
    """The level's number, and whether the graph cannot tell it."""
    fold = folding(reader)
    words = ["", *reader.levels, *reader.missing, *(repr(x) for x, own in reader.floats.items() if own is not None)]
    listed = graph.looked_up(text, {word: reader.read(word) for word in words}, UNLISTED)
    unlisted = graph("Equal", listed, UNLISTED)
    text = graph("Where", unlisted, text, "")  # which is quick to match

    loose, midnight = defaultdict[int, list[str]](list), f"(?:{SPACE}+{MIDNIGHT.strip()})?"
    for key, own in (fold.words | fold.numbers).items():
        pattern = _spellings(key, fold) if isinstance(key, str) else _numeral(key)
        loose[1 if math.isnan(own) else int(own) + 2].append(pattern and pattern + midnight)
    found = graph.which(text, {place: "|".join(own) for place, own in loose.items()})
    if missing := [_numeral(Decimal(repr(x))) for x in sorted(reader.missing_values)]:
        code = graph.matches(text, r"0\d+")
        found = graph("Where", graph("And", graph.matches(text, "|".join(missing)), graph("Not", code)), 1.0, found)
    if fold.exact:
        exact = graph.which(text, {own + 2: f"(?-i:{escaped(word)})" for word, own in fold.exact.items()})
        found = graph("Where", graph("Equal", exact, 0.0), found, exact)
    results = [float(x) for x in (reader.unseen, math.nan, *range(len(reader.levels)))]  # which `found` counts
    value = graph("Where", unlisted, graph("Gather", results, graph("Cast", found, to=INT64)), listed)
    return value, graph("And", graph("Equal", found, 0.0), _doubt(graph, reader, fold, text))


def _spellings(word: str, fold: Folding) -> str:
    """A pattern for what folds to `word`."""
    pieces = {to for to in fold.variants.values() if to and to in word} | set(word)

    def options(piece: str) -> list[str]:
        texts = [piece] * (len(piece) == 1) + [x for x, to in fold.variants.items() if to == piece]
        return [f"{SPACE}+"] if piece == " " else list(map(escaped, texts))

    def tilings(part: str) -> str:
        starts = sorted(piece for piece in pieces if part.startswith(piece))
        found = [option + tilings(part[len(piece) :]) for piece in starts for option in options(piece)]
        return f"(?:{'|'.join(found)})" if len(found) > 1 else "".join(found)

    # A variant such as ß stands for several letters. The word is cut wherever none of those spans the cut.
    spanned = {at + n for x in pieces for at in range(len(word)) if word.startswith(x, at) for n in range(1, len(x))}
    cuts = [at for at in range(len(word) + 1) if at not in spanned]
    return "".join(tilings(word[start:end]) for start, end in pairwise(cuts))


def _numeral(level: Decimal) -> str:
    """A pattern for a number without an exponent."""
    if not level:
        return r"[+-]?(?:0+\.?0*|\.0+)"
    if abs(level.adjusted()) > 100:
        return escaped(str(level))
    whole, _, fraction = f"{level.copy_abs():f}".lstrip("0").partition(".")
    start = "-0*" if level < 0 else r"\+?0*"
    return start + whole + (rf"\.{fraction.rstrip('0')}0*" if fraction.strip("0") else r"(?:\.0*)?")


def _doubt(graph: Graph, reader: Level, fold: Folding, text: Value) -> Value:
    """Whether it may be a level, though no level's pattern matches it."""

    def with_one_of(some: str, others: str) -> Value:
        any_of = f"[{escaped(some + others + SPACES)}]*"
        return graph("RegexFullMatch", text, pattern=f"{any_of}[{escaped(some)}]{any_of}")

    single = {x: to for x, to in fold.variants.items() if len(x) == 1}
    lacking = "".join(x for x, to in single.items() if not to or (len(to) > 1 and " " in to))
    doubt = with_one_of(fold.doubtful + lacking, ASCII + ASCII.upper() + fold.settled + "".join(single))
    if not (numbers := [*reader.floats, *reader.missing_values]):
        return doubt
    # A number with an exponent or with a float's many digits, which starts as a level does.
    nearby = {abs(x) * (1 + error) for x in numbers for error in (-1e-15, 1e-15)}
    starts = sorted({f"{x:.16e}".partition("e")[0].replace(".", "")[:7].rstrip("0") for x in nearby})
    digits = "|".join(r"\.?".join(x) + (r"[\d.]*" if len(x) == 7 else r"[0.]*(?:0{5}\d*)?") for x in starts)
    alike = graph.matches(text, rf"[+-]?[0.]*(?:{digits})(?:e[+-]?\d+)?|[\d.+-]+e-\d{{3,}}")
    inexact = graph.matches(text, r".*e.*|.{15,}\..*|.*\..{7,}")
    respelled = with_one_of("".join(x for x, to in single.items() if not to.strip(NUMERALS)), f"{NUMERALS}E")
    return graph("Or", graph("Or", doubt, respelled), graph("And", alike, inexact))
