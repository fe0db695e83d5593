"""How kernels are compiled.

numba's cache notices changes to a kernel's own file only. So a kernel's helpers stay beside it,
and after a change here the `__pycache__` folder must be deleted.
"""

import warnings
from collections.abc import Callable
from functools import cache
from typing import TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., object])


def kernel(function: _Function) -> _Function:
    """Cached on disk and free of the GIL. Sums may be reordered, which lets them vectorise."""
    options = {"nogil": True, "forceinline": True, "error_model": "numpy"}
    compiled = numba.njit(fastmath={"reassoc", "contract", "nsz"}, **options)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # a read-only installation and no home folder, as in many containers
        _warn_once()
    return cast(_Function, compiled)


@cache
def _warn_once() -> None:
    message = "no folder can hold the compiled kernels. Set NUMBA_CACHE_DIR to start faster."
    warnings.warn(message, RuntimeWarning, stacklevel=1)
