"""Writing an ONNX graph one operator at a time."""

import ast
from collections.abc import Collection, Mapping
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

DOUBLE, FLOAT, INT64, STRING = TensorProto.DOUBLE, TensorProto.FLOAT, TensorProto.INT64, TensorProto.STRING
OPSETS, IR_VERSION = {"": 20, "ai.onnx.ml": 3}, 9  # 20 is the first with patterns for text
OPERATORS = {ast.Add: "Add", ast.Sub: "Sub", ast.Mult: "Mul", ast.Div: "Div"}
SPACE = r"[\pZ\t-\r\x1c-\x1f\x{85}]"  # all that Python strips. Patterns are those of RE2


class Value(str):
    """The name of a tensor in the graph. Any other argument of an operator is a constant."""


def escaped(text: str) -> str:
    """As a pattern, or as the members of a class in one."""
    return "".join(x if x.isalnum() else f"\\x{{{ord(x):x}}}" for x in text)


class Graph:
    def __init__(self, taken: Collection[str]) -> None:
        """Inputs, outputs and inner tensors share one set of names. Those in `taken` are the user's."""
        self._names = (Value(name) for number in count() if (name := f"t{number}") not in taken)
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def __call__(self, operator: str, *arguments: Any, **attributes: Any) -> Value:
        output, domain = next(self._names), "ai.onnx.ml" if operator == "LabelEncoder" else ""
        names = [x if isinstance(x, Value) else self.constant(x) for x in arguments]
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def constant(self, value: Any) -> Value:
        array = np.asarray(value)
        array = array.astype(
            np.int64 if array.dtype.kind == "i" else object if array.dtype.kind == "U" else array.dtype
        )
        self._constants.append(numpy_helper.from_array(array, name := next(self._names)))
        return name

    def input(self, name: str, kind: int) -> Value:
        self._inputs.append(helper.make_tensor_value_info(name, kind, ["rows"]))
        return Value(name)

    def output(self, name: str, kind: int, value: Value) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(helper.make_tensor_value_info(name, kind, ["rows"]))

    def columns(self, values: list[Value]) -> Value:
        """From several `[row]` to `[row, column]`."""
        return self("Concat", *(self("Unsqueeze", value, [1]) for value in values), axis=1)

    def compute(self, formula: str, **values: Value) -> Value:
        """Arithmetic and FLOOR on doubles. The formula has each value's name in braces."""

        def value_of(node: ast.expr) -> Value:
            match node:
                case ast.BinOp(left, operator, right):
                    return self(OPERATORS[type(operator)], value_of(left), value_of(right))
                case ast.Call(ast.Name("FLOOR"), [argument]):
                    return self("Floor", value_of(argument))
                case ast.Set([ast.Name(name)]):
                    return values[name]
            return self.constant(float(ast.literal_eval(node)))

        return value_of(ast.parse(formula, mode="eval").body)

    def looked_up(self, text: Value, numbers: Mapping[str, float], otherwise: float) -> Value:
        cases = {"keys_strings": list(numbers), "values_floats": list(map(float, numbers.values()))}
        return self("Cast", self("LabelEncoder", text, **cases, default_float=float(otherwise)), to=DOUBLE)

    def matches(self, text: Value, pattern: str) -> Value:
        """In any case, and with any white space around."""
        return self("RegexFullMatch", text, pattern=f"(?is){SPACE}*(?:{pattern}){SPACE}*")

    def which(self, text: Value, patterns: Mapping[int, str], within: str = "<>") -> Value:
        """The number of the pattern that matches at the <> of `within`, or 0.

        A graph can match a text but hardly take it apart, so each bit of the number is one match.
        """
        bits = []
        for bit in (1 << place for place in range(max(patterns).bit_length())):
            if options := [pattern for number, pattern in patterns.items() if number & bit]:
                found = self.matches(text, within.replace("<>", f"(?:{'|'.join(options)})"))
                bits.append(self("Mul", self("Cast", found, to=DOUBLE), float(bit)))
        return self("Sum", *bits)

    def serialised(self, description: str) -> bytes:
        graph = helper.make_graph(self._nodes, "voten", self._inputs, self._outputs, self._constants)
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        model = helper.make_model(
            graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="voten", doc_string=description
        )
        onnx.checker.check_model(model, full_check=True)
        return bytes(model.SerializeToString())
