"""The source that a kernel is made from. Numba's cache looks only at the kernel's own file."""

import hashlib
import re
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
# Parsing the files would slow every command's start.
IMPORT = re.compile(r"^(?:from (voten[\w.]*) import (\([^)]*|.*)|import (voten[\w.]*))", re.MULTILINE)


@cache
def source_digest(file: Path) -> str:
    """Of this file and all that it imports from the package, at any remove: helpers and constants are compiled in."""
    texts = sorted(map(_text, sources(file)))
    return hashlib.sha256("".join(texts).encode()).hexdigest()[:12]


def sources(file: Path) -> set[Path]:
    found: set[Path] = set()
    waiting = {file}
    while waiting:
        found |= waiting
        waiting = {imported for path in waiting for imported in _imports(path)} - found
    return found


@cache
def _text(file: Path) -> str:
    return file.read_text("utf-8")


@cache
def _imports(file: Path) -> list[Path]:
    places = []
    for origin, names, module in IMPORT.findall(_text(file)):
        places.append(place := PACKAGE.joinpath(*(origin or module).split(".")[1:]))
        if place.is_dir():  # a name that is taken from a package may be a module
            places += [place / name for name in re.findall(r"\w+", names)]
    return [path for place in places for path in (place.with_suffix(".py"), place / "__init__.py") if path.is_file()]
