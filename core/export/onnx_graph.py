"""Writing an ONNX graph one operator at a time."""

from collections.abc import Collection
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

DOUBLE, FLOAT, INT64, STRING = TensorProto.DOUBLE, TensorProto.FLOAT, TensorProto.INT64, TensorProto.STRING
OPSETS, IR_VERSION = {"": 20, "ai.onnx.ml": 3}, 9  # 20 is the first that can split text


class Value(str):
    """The name of a tensor in the graph. Any other argument of an operator is a constant."""


class Graph:
    def __init__(self, taken: Collection[str]) -> None:
        """Inputs, outputs and inner tensors share one set of names. Those in `taken` are the user's."""
        self._names = (Value(name) for number in count() if (name := f"t{number}") not in taken)
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def __call__(self, operator: str, *arguments: Any, **attributes: Any) -> Value:
        outputs = [next(self._names) for _ in range(2 if operator == "StringSplit" else 1)]
        domain = "ai.onnx.ml" if operator == "LabelEncoder" else ""
        names = [x if isinstance(x, Value) else self.constant(x) for x in arguments]
        self._nodes.append(helper.make_node(operator, names, outputs, domain=domain, **attributes))
        return outputs[0]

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

    def serialised(self, description: str) -> bytes:
        graph = helper.make_graph(self._nodes, "voten", self._inputs, self._outputs, self._constants)
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        model = helper.make_model(
            graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="voten", doc_string=description
        )
        onnx.checker.check_model(model, full_check=True)
        return bytes(model.SerializeToString())
