"""Running a compiled function on Numba's threads.

With `prange` in each kernel, every one of them would be optimised several times over, which takes seconds. Here the
only `prange` is compiled once, and is handed its work by address.
"""

from typing import Any

from llvmlite import ir
from numba import prange, types
from numba.core import cgutils
from numba.extending import intrinsic

ENTRY = (types.int64, types.int64)  # the address of the arguments, and the thread's number
NUMBER = ir.IntType(64)


def _enter(context: Any, builder: Any, entry: Any, given: list[Any]) -> Any:
    """1 if it failed, and else 0."""
    status, _ = context.call_conv.call_function(builder, entry, types.none, ENTRY, given)
    return builder.zext(status.is_error, NUMBER)


@intrinsic
def _call(_: Any, entry: Any, data: Any, thread: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        kind = context.call_conv.get_function_type(types.none, ENTRY)
        return _enter(context, builder, builder.inttoptr(args[0], kind.as_pointer()), list(args[1:]))

    return types.int64(types.int64, *ENTRY), emit


def launch(entry: int, data: int, threads: int) -> int:
    """Returns how many threads failed."""
    failures = 0
    for thread in prange(threads):
        failures += _call(entry, data, thread)
    return failures


@intrinsic
def on_threads(typing: Any, launcher: Any, threads: Any, work: Any, arguments: Any) -> Any:
    """Call `work(thread, threads, *arguments)` for each thread. `launcher` is the address of `launch`, or 0 for one."""
    called = typing.resolve_function_type(work, (types.int64, types.int64, *arguments), {})

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        data = cgutils.alloca_once_value(builder, cgutils.make_anonymous_struct(builder, [args[1], args[3]]))
        entry = ir.Function(builder.module, context.call_conv.get_function_type(types.none, ENTRY), "thread_entry")
        entry.linkage = "internal"
        entry.attributes.add("noinline")
        inside = ir.IRBuilder(entry.append_basic_block())
        address, thread = context.call_conv.get_arguments(entry)
        count, packed = cgutils.unpack_tuple(inside, inside.load(inside.inttoptr(address, data.type)), 2)
        context.get_function(work, called)(
            inside, [thread, count, *cgutils.unpack_tuple(inside, packed, len(arguments))]
        )
        context.call_conv.return_native_none(inside)

        address, failures = builder.ptrtoint(data, NUMBER), cgutils.alloca_once(builder, NUMBER)
        with builder.if_else(cgutils.is_null(builder, args[0])) as (alone, shared):
            with alone:
                builder.store(_enter(context, builder, entry, [address, NUMBER(0)]), failures)
            with shared:
                function = builder.inttoptr(args[0], ir.FunctionType(NUMBER, [NUMBER] * 3).as_pointer())
                builder.store(builder.call(function, [builder.ptrtoint(entry, NUMBER), address, args[1]]), failures)
        return builder.load(failures)

    return types.int64(types.int64, types.int64, work, arguments), emit
