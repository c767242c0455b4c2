"""Numba, set up once for every kernel."""

from collections.abc import Callable
from functools import wraps
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
import torch

from voten.forking import ProcessLock, after_fork
from voten.versions import require

require(numba, "0.62", "does not finish compiling voten's kernels")

Function = TypeVar("Function", bound=Callable[..., Any])

_POOL = ProcessLock()  # Numba's layer `workqueue`, the only one on macOS, aborts if two threads use it at once
_forked = False


@after_fork
def _keep_to_one_thread() -> None:
    """A child inherits OpenMP's state but not its threads. Torch would wait for them, and Numba would abort."""
    global _forked
    _forked = True
    torch.set_num_threads(1)


def kernel(*, parallel: bool = False, **options: Any) -> Callable[[Function], Function]:
    """`numba.njit`. A `parallel` kernel takes as many threads as torch has, and only Python can call it."""

    def compile_lazily(function: Function) -> Function:
        if not parallel:
            return _cached(function, **options)
        twin = FunctionType(function.__code__, function.__globals__)
        twin.__qualname__ += "_alone"  # which names its files in the cache
        alone, shared = _cached(twin, nogil=True, **options), _cached(function, parallel=True, **options)

        @wraps(function)
        def run(*arguments: Any) -> Any:
            if (threads := usable_threads()) == 1:
                return alone(*arguments)
            with _POOL:
                _use_threads(threads)
                return shared(*arguments)

        return cast(Function, run)

    return compile_lazily


def usable_threads() -> int:
    return 1 if _forked else int(min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS))


def _cached(function: Function, **options: Any) -> Function:
    """Numba tries the source folder and then the user's cache folder. If both are read-only, each process compiles."""
    try:
        return cast(Function, numba.njit(cache=True, error_model="numpy", **options)(function))
    except RuntimeError:
        return cast(Function, numba.njit(error_model="numpy", **options)(function))


def _use_threads(count: int) -> None:
    """Numba and torch may share one OpenMP runtime, so starting Numba's pool can reset torch's count."""
    wanted = torch.get_num_threads()
    if numba.get_num_threads() != count:
        numba.set_num_threads(count)
    if torch.get_num_threads() != wanted:
        torch.set_num_threads(wanted)
