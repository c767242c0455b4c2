"""The part of an ONNX graph that leads from raw columns to the first layer's values."""

import math
from collections.abc import Mapping

from voten.columns.readers import UNSEEN, DatePart, Level, Number, OneHot, Reader
from voten.columns.spellings import WEEKDAYS
from voten.export.inputs import MONTH_SHIFTS, in_any_case, level_spellings, missing_spellings
from voten.export.onnx_graph import DOUBLE, FLOAT, INT64, Graph, Value

ISO_DATE = r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])([ T]([01]\d|2[0-3]):[\d:.+Z-]*)?"


class Reading:
    """Every value is `[row]`. `faults` gathers the tests for rows that cannot be read."""

    def __init__(self, graph: Graph, cells: Mapping[str, Value]) -> None:
        self.graph, self.cells = graph, cells
        self.faults: list[Value] = []
        self._dates: dict[str, tuple[Value, dict[str, Value]]] = {}

    def feature(self, reader: Reader) -> Value:
        if isinstance(reader, OneHot):
            return self._one_hot(reader)
        if isinstance(reader, Level):
            return self._looked_up(self.cells[reader.column], level_spellings(reader), reader.unseen)
        if isinstance(reader, DatePart):
            return self._date_part(reader)
        assert isinstance(reader, Number)
        graph, cell = self.graph, self.cells[reader.column]
        value = graph("Cast", graph("Cast", graph("Sub", cell, float(reader.offset)), to=FLOAT), to=DOUBLE)
        for code, encoded in reader.codes.items():
            value = graph("Where", graph("Equal", cell, float(code)), encoded, value)
        return value

    def _looked_up(self, text: Value, numbers: Mapping[str, float], otherwise: float) -> Value:
        cases = {"keys_strings": list(numbers), "values_floats": list(map(float, numbers.values()))}
        return self.graph("Cast", self.graph("LabelEncoder", text, **cases, default_float=float(otherwise)), to=DOUBLE)

    def _one_hot(self, group: OneHot) -> Value:
        graph = self.graph
        flags = graph.columns([self.feature(flag) for flag in group.flags])
        flags = graph("Where", graph("IsNaN", flags), 0.0, flags)
        weights = graph("Where", graph("Equal", flags, 0.0), 0.0, graph("Where", graph("Equal", flags, 1.0), 1.0, 2.0))
        raised = graph("ReduceSum", weights, [1], keepdims=0)
        self.faults.append(graph("Greater", raised, 1.0))
        numbers = [float(group.read(level)) for level in group.members.values()]
        level = graph("Gather", numbers, graph("ArgMax", graph("Cast", weights, to=FLOAT), axis=1, keepdims=0))
        return graph("Where", graph("Equal", raised, 0.0), math.nan, level)

    def _date_part(self, reader: DatePart) -> Value:
        if reader.column not in self._dates:
            self._dates[reader.column] = self._date(reader)
        graph, (present, parts) = self.graph, self._dates[reader.column]
        if reader.part == "weekday":
            levels = {name: float(place) for place, name in enumerate(reader.levels)}
            value = graph("Gather", [levels.get(name, float(UNSEEN)) for name in WEEKDAYS], self._weekday(parts))
        else:
            value = graph("Cast", parts[reader.part], to=DOUBLE)
        return graph("Where", present, value, math.nan)

    def _date(self, reader: DatePart) -> tuple[Value, dict[str, Value]]:
        """Whether each row has a date, and its parts as whole numbers."""
        graph, text = self.graph, self.cells[reader.column]
        words = [*in_any_case(missing_spellings(reader)), "NaT"]
        missing = graph("Equal", self._looked_up(text, dict.fromkeys(words, 1), 0), 1.0)
        shaped = graph("RegexFullMatch", text, pattern=ISO_DATE)
        self.faults.append(graph("Not", graph("Or", missing, shaped)))
        present = graph("And", shaped, graph("Not", missing))

        def split(value: Value, mark: str, filler: str, count: int) -> list[Value]:
            # One more row keeps the pieces' shape when there are no rows.
            pieces = graph("StringSplit", graph("Concat", value, [filler], axis=0), delimiter=mark)
            return [graph("Gather", graph("Slice", pieces, [0], [-1]), place, axis=1) for place in range(count)]

        [to_the_hour] = split(graph("Where", present, text, "1970-01-01"), ":", "0", 1)
        year, month, rest = split(to_the_hour, "-", "0-0-0", 3)
        day, hour = split(graph("StringConcat", rest, " 0"), " ", "0 0", 2)
        day, hour = split(graph("StringConcat", graph("StringConcat", day, "T"), hour), "T", "0T0", 2)
        pieces = {"year": year, "month": month, "day": day, "hour": hour}
        return present, {part: graph("Cast", piece, to=INT64) for part, piece in pieces.items()}

    def _weekday(self, parts: Mapping[str, Value]) -> Value:
        """By Sakamoto's rule, from 0 for Monday."""
        graph = self.graph
        year = graph("Sub", parts["year"], graph("Cast", graph("Less", parts["month"], 3), to=INT64))
        days = graph("Add", graph("Gather", [0, *MONTH_SHIFTS], parts["month"]), graph("Sub", parts["day"], 1))
        for operator, years in [("Add", 1), ("Add", 4), ("Sub", 100), ("Add", 400)]:
            days = graph(operator, days, graph("Div", year, years))
        return graph("Mod", days, 7)
