"""Explicit vectors for Numba, which LLVM maps onto the CPU's widest registers.

Numba's own vectoriser keeps sums in memory and gives up on narrow tables. Vectors add, subtract, multiply and divide,
with each other and with numbers, and those of integers have `&`, `|` and `>>`. A cell is an array's element, counted
flat. Nothing checks its bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

INDEX = ir.IntType(32)
FUSED = ["contract"]  # a product and a sum may be one instruction
CACHE_LINE = 64  # bytes


def aligned(shape: tuple[int, ...], dtype: Any = np.float32) -> NDArray[Any]:
    """Zeros that start at a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.zeros(size + CACHE_LINE, np.uint8)
    return np.asarray(room[-room.ctypes.data % CACHE_LINE :][:size].view(dtype).reshape(shape))


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(name=f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(INDEX, len(lanes))(list(lanes)))


def _as_vectors(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """A number stands for a vector that has it in every lane."""
    vector, found = signature.return_type, []
    for value, kind in zip(args, signature.args, strict=True):
        if not isinstance(kind, Vector):
            empty = ir.Constant(context.get_value_type(vector), None)
            first = builder.insert_element(empty, context.cast(builder, value, kind, vector.dtype), INDEX(0))
            value = _pick(builder, first, [0] * vector.lanes)
        found.append(value)
    return found


def _define(operations: list[Callable[..., Any]], emit: Callable[..., Any]) -> None:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, *_as_vectors(context, builder, signature, args))

    def result(left: Any, right: Any) -> Any:
        vectors = {x for x in (left, right) if isinstance(x, Vector)}
        return vectors.pop() if len(vectors) == 1 else None

    for operation in operations:
        type_callable(operation)(lambda _: result)
        for kinds in [(Vector, Vector), (Vector, types.Number), (types.Number, Vector)]:
            lower_builtin(operation, *kinds)(lower)


def larger(first: Any, second: Any) -> Any:
    """Lane by lane. If either is NaN, the second."""


def smaller(first: Any, second: Any) -> Any:
    """As `larger`."""


def _arithmetic(name: str) -> Callable[..., Any]:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        if isinstance(left.type.element, ir.IntType):
            return getattr(builder, name)(left, right)
        return getattr(builder, f"f{name}")(left, right, flags=FUSED)

    return emit


_define([operator.add, operator.iadd], _arithmetic("add"))
_define([operator.sub, operator.isub], _arithmetic("sub"))
_define([operator.mul, operator.imul], _arithmetic("mul"))
_define([operator.truediv], _arithmetic("div"))
_define([operator.and_], ir.IRBuilder.and_)
_define([operator.or_, operator.ior], ir.IRBuilder.or_)
_define([operator.rshift], ir.IRBuilder.lshr)
_define([larger], lambda builder, x, y: builder.select(builder.fcmp_ordered(">", x, y), x, y))
_define([smaller], lambda builder, x, y: builder.select(builder.fcmp_ordered("<", x, y), x, y))


def _address(context: Any, builder: Any, signature: Any, args: Any, kind: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    cell = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(builder.gep(array.data, [cell]), kind.as_pointer())


@intrinsic(prefer_literal=True)
def zeros(_: Any, array: Any, lanes: Any) -> Any:
    """Of the array's precision. It is also how a kernel is told which width to work in."""
    if not isinstance(lanes, types.IntegerLiteral):
        return None
    vector = Vector(array.dtype, lanes.literal_value)
    return vector(array, lanes), lambda context, *_: ir.Constant(context.get_value_type(vector), None)


@intrinsic
def lanes_of(_: Any, vector: Any) -> Any:
    return types.intp(vector), lambda context, *_: context.get_constant(types.intp, vector.lanes)


@intrinsic
def read(_: Any, array: Any, cell: Any) -> Any:
    """One number, without Numba's test for a negative index."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, context.get_value_type(array.dtype)))

    return array.dtype(array, cell), emit


@intrinsic
def load(_: Any, array: Any, cell: Any, like: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, args[2].type), align=4)

    return like(array, cell, like), emit


@intrinsic
def store(_: Any, array: Any, cell: Any, value: Any) -> Any:
    """A vector, or one number."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        stored = args[2] if isinstance(value, Vector) else context.cast(builder, args[2], value, array.dtype)
        builder.store(stored, _address(context, builder, signature, args, stored.type), align=1)

    return types.void(array, cell, value), emit


@intrinsic
def prefetch(_: Any, array: Any, cell: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        given = [_address(context, builder, signature, args, INDEX), INDEX(0), INDEX(2), INDEX(1)]  # data, to be read
        kind = ir.FunctionType(ir.VoidType(), [x.type for x in given])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), given)

    return types.void(array, cell), emit


def _masked(action: str, context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """Load or store only as many lanes as the last argument says."""
    vector, kind = args[2], args[2].type
    count = builder.insert_element(ir.VectorType(INDEX, kind.count)(None), builder.trunc(args[3], INDEX), INDEX(0))
    mask = builder.icmp_signed("<", count.type(list(range(kind.count))), _pick(builder, count, [0] * kind.count))
    place = [_address(context, builder, signature, args, kind), INDEX(1), mask]
    given, result = ([*place, vector], kind) if action == "load" else ([vector, *place], ir.VoidType())
    name = f"llvm.masked.{action}.v{kind.count}{kind.element.intrinsic_name}.p0"
    called = cgutils.get_or_insert_function(builder.module, ir.FunctionType(result, [x.type for x in given]), name)
    return builder.call(called, given)


@intrinsic
def load_first(_: Any, array: Any, cell: Any, others: Any, count: Any) -> Any:
    """The first `count` lanes from the array, and the rest from `others`."""
    return others(array, cell, others, types.int64), lambda *given: _masked("load", *given)


@intrinsic
def store_first(_: Any, array: Any, cell: Any, vector: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        with builder.if_else(builder.icmp_signed(">=", args[3], args[3].type(vector.lanes)), True) as (whole, part):
            with whole:  # AMD's masked stores take twenty times as long
                builder.store(args[2], _address(context, builder, signature, args, args[2].type), align=1)
            with part:
                _masked("store", context, builder, signature, args)

    return types.void(array, cell, vector, types.int64), emit


@intrinsic
def converted(_: Any, vector: Any, like: Any) -> Any:
    """To the kind of number that `like` holds. An integer is the whole part."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        whole = [isinstance(x.dtype, types.Integer) for x in (vector, like)]
        ways = {(True, True): "trunc", (True, False): "sitofp", (False, True): "fptosi", (False, False): "fpext"}
        return getattr(builder, ways[whole[0], whole[1]])(args[0], args[1].type)

    return like(vector, like), emit


@intrinsic
def square_root(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = args[0].type
        name = f"llvm.sqrt.v{kind.count}{kind.element.intrinsic_name}"
        return builder.call(cgutils.get_or_insert_function(builder.module, ir.FunctionType(kind, [kind]), name), args)

    return vector(vector), emit


@intrinsic
def where_positive(_: Any, test: Any, chosen: Any, other: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        own, *choices = _as_vectors(context, builder, signature, args)
        return builder.select(builder.fcmp_ordered(">", own, ir.Constant(own.type, None)), *choices)

    return test(test, chosen, other), emit


@intrinsic
def folded_product(_: Any, left: Any, right: Any, like: Any) -> Any:
    """`left * right`, cut into pieces as wide as `like`, and those added up."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total, piece = None, min(left.lanes, 2 * like.lanes)
        for start in range(0, left.lanes, piece):
            product = builder.fmul(*(_pick(builder, x, range(start, start + piece)) for x in args[:2]), flags=FUSED)
            total = product if total is None else builder.fadd(total, product, flags=FUSED)
        if piece == like.lanes:
            return total
        return builder.fadd(*(_pick(builder, total, range(start, start + like.lanes)) for start in (0, like.lanes)))

    return like(left, right, like), emit


@intrinsic
def group_sums(_: Any, vector: Any, like: Any) -> Any:
    """The sums of neighbouring lanes, in as many groups as `like` has lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Neighbours are added within blocks of four lanes, which needs the cheapest shuffles.
        value, groups = args[0], [lane * like.lanes // vector.lanes for lane in range(vector.lanes)]
        while len(groups) > like.lanes:
            order = _pairs(groups)
            value = builder.fadd(*(_pick(builder, value, side) for side in zip(*order, strict=True)))
            groups = [groups[first] for first, _ in order]
        return _pick(builder, value, np.argsort(groups).tolist())

    return like(vector, like), emit


def _pairs(groups: list[int]) -> Any:
    """Lanes of the same group, in the order in which x86 adds them best: within halves of a register, then across."""
    lanes: NDArray[Any] = np.arange(len(groups))
    if groups[0] != groups[1]:
        lanes = lanes.reshape(-1, 2, 4).swapaxes(1, 2)
    elif len(groups) > 8:
        lanes = lanes.reshape(-1, 2, 2, 4).swapaxes(1, 2)
    return lanes.reshape(-1, 2).tolist()
