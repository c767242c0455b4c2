"""The part of an ONNX graph that leads from raw columns to the first layer's values."""

import math
from collections.abc import Mapping

from voten.columns.readers import DatePart, Level, Number, OneHot, Reader
from voten.export.dates import weekday_levels
from voten.export.onnx_dates import date_parts
from voten.export.onnx_graph import DOUBLE, FLOAT, INT64, Graph, Value
from voten.export.onnx_levels import level


class Reading:
    """Every value is `[row]`. `faults` gathers the tests for rows that cannot be read."""

    def __init__(self, graph: Graph, cells: Mapping[str, Value]) -> None:
        self.graph, self.cells = graph, cells
        self.faults: list[Value] = []
        self._dates: dict[str, tuple[dict[str, Value], Value]] = {}

    def feature(self, reader: Reader) -> Value:
        if isinstance(reader, OneHot):
            return self._one_hot(reader)
        graph, cell = self.graph, self.cells[reader.column]
        if isinstance(reader, Level):
            value, fault = level(graph, reader, cell)
            self.faults.append(fault)
            return value
        if isinstance(reader, DatePart):
            return self._date_part(reader)
        assert isinstance(reader, Number)
        value = graph("Cast", graph("Cast", graph("Sub", cell, float(reader.offset)), to=FLOAT), to=DOUBLE)
        for code, encoded in reader.codes.items():
            value = graph("Where", graph("Equal", cell, float(code)), encoded, value)
        return value

    def _one_hot(self, group: OneHot) -> Value:
        graph = self.graph
        flags = graph.columns([self.feature(flag) for flag in group.flags])
        flags = graph("Where", graph("IsNaN", flags), 0.0, flags)
        weights = graph("Where", graph("Equal", flags, 0.0), 0.0, graph("Where", graph("Equal", flags, 1.0), 1.0, 2.0))
        raised = graph("ReduceSum", weights, [1], keepdims=0)
        self.faults.append(graph("Greater", raised, 1.0))
        numbers = [float(group.read(level)) for level in group.members.values()]
        raised_level = graph("Gather", numbers, graph("ArgMax", graph("Cast", weights, to=FLOAT), axis=1, keepdims=0))
        return graph("Where", graph("Equal", raised, 0.0), math.nan, raised_level)

    def _date_part(self, reader: DatePart) -> Value:
        graph = self.graph
        if reader.column not in self._dates:
            parts, missing, fault = date_parts(graph, reader, self.cells[reader.column])
            self._dates[reader.column] = parts, missing
            self.faults.append(fault)
        parts, missing = self._dates[reader.column]
        value = parts[reader.part]
        if reader.part == "weekday":
            value = graph("Gather", list(map(float, weekday_levels(reader))), graph("Cast", value, to=INT64))
        return graph("Where", missing, math.nan, value)
