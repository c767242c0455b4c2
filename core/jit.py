"""Numba, set up once for every kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import torch

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Function], Function]:
    """`numba.njit`, cached on disk wherever there is room.

    Numba tries the source folder and then the user's cache folder. If both are read-only it raises,
    and the kernel is compiled in each process instead.
    """

    def compile_lazily(function: Function) -> Function:
        try:
            return cast(Function, numba.njit(cache=True, error_model="numpy", **options)(function))
        except RuntimeError:
            return cast(Function, numba.njit(error_model="numpy", **options)(function))

    return compile_lazily


def follow_torch_threads() -> int:
    """Give Numba as many threads as torch has, and return that count.

    The two may share one OpenMP runtime, so starting Numba's pool can reset torch's count.
    """
    wanted = torch.get_num_threads()
    usable: int = min(wanted, numba.config.NUMBA_NUM_THREADS)
    if numba.get_num_threads() != usable:
        numba.set_num_threads(usable)
    if torch.get_num_threads() != wanted:
        torch.set_num_threads(wanted)
    return usable
