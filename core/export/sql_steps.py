"""Named expressions, laid out as the steps of one query.

Each step is materialised. Merged, the steps would repeat an expression once for each place that reads it.
"""

import re
from collections.abc import Mapping

NAME = re.compile("\0(.*?)\0")  # of an expression, within another. Users' text never has a NUL in SQL


class Steps:
    def __init__(self) -> None:
        self._expressions: dict[str, str] = {}
        self._depths: dict[str, int] = {}  # the step that computes each. Constants have 0
        self.widest = 0  # the most columns in a step, once it is laid out

    def __call__(self, hint: str, expression: str) -> str:
        """What stands for this expression in later ones. One that reads no other may read the table."""
        name = f"{hint}_{len(self._expressions) + 1}"
        self._expressions[name] = expression
        self._depths[name] = 1 + max((self._depths[x] for x in NAME.findall(expression)), default=0)
        return f"\0{name}\0"

    def constant(self, name: str, expression: str) -> str:
        """Of a step with one row, for what is too long to repeat. Naming it again replaces it."""
        self._expressions[name], self._depths[name] = expression, 0
        return f"\0{name}\0"

    def query(self, results: Mapping[str, str], table: str, condition: str, prefix: str) -> str:
        """`results` maps the quoted names of the output to expressions. The steps' names start with `prefix`."""
        columns, wanted = [f"{own} AS {name}" for name, own in results.items()], set[str]()
        selects, constants = [], set[str]()
        for depth in range(max(self._depths[x] for x in NAME.findall("".join(columns))), -1, -1):
            read = set(NAME.findall("".join(columns)))
            fixed = {name for name in read if not self._depths[name]}
            source = (f"{prefix}{depth}" if depth else table) + f" CROSS JOIN {prefix}0 AS constants" * bool(fixed)
            selects.append(self._select(columns) + f"\nFROM {source}" + condition * (not depth))
            constants, wanted = constants | fixed, read - fixed
            columns = [self._column(name, depth) for name in self._expressions if name in wanted]
        steps = [f"{prefix}{depth} AS MATERIALIZED (\n{x}\n)" for depth, x in enumerate(reversed(selects[1:]), 1)]
        if constants:
            first = self._select([self._column(name, 0) for name in sorted(constants)])
            steps.insert(0, f"{prefix}0 AS MATERIALIZED (\n{first}\n)")
        return "WITH " + ",\n".join(steps) + f"\n{selects[0]}\n"

    def _column(self, name: str, depth: int) -> str:
        return f"{self._expressions[name]} AS {name}" if self._depths[name] == depth else f"\0{name}\0"

    def _select(self, columns: list[str]) -> str:
        self.widest = max(self.widest, len(columns))
        return "SELECT\n  " + NAME.sub(
            lambda x: x[1] if self._depths[x[1]] else f"constants.{x[1]}", ",\n  ".join(columns)
        )
