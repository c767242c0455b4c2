"""Refusing a library that is too old. pip cannot, once a notebook's kernel has loaded it."""

import re
from types import ModuleType

from voten.errors import VotenError


class OutdatedError(VotenError, ImportError):
    pass


def require(library: ModuleType, least: str, fault: str) -> None:
    """`fault` says what an older one does."""
    name, loaded = library.__name__, library.__version__
    if _numbers(loaded) < _numbers(least):
        raise OutdatedError(
            f"voten needs {name} {least} or later, and this process has loaded {loaded}, which {fault}. "
            f"Run pip install '{name}>={least}' if you have not yet, and restart Python or the notebook's kernel."
        )


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:2]]
