"""How the core talks to the user without printing."""

from collections.abc import Sequence
from typing import Any


class Progress:
    """Hears about long work. This one stays silent; the command line's draws bars."""

    def update(self, task: str, done: float, total: float | None, detail: str = "") -> None:
        """`done` of `total` units of `task` are finished. `total` is None when it is not known."""

    def columns(self, decisions: Sequence[Any]) -> None:
        """What each column of a user's table was taken to be: its `column`, `kind` and `note`."""

    def notice(self, message: str) -> None:
        """Something that the user should know, but that does not stop the work."""


SILENT = Progress()
