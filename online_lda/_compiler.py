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

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},  # sums may be reordered, which lets them vectorise
}


def inline(function: _Function) -> _Function:
    """A step of a kernel. It cannot make arrays, and in return counts no references to them."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(_Function, numba.njit(_nrt=False, **options, **_OPTIONS)(function))


def kernel(function: _Function) -> _Function:
    """Callable from Python, cached on disk and free of the GIL."""
    compiled = numba.njit(no_cfunc_wrapper=True, **_OPTIONS)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # a read-only installation and no home folder, as in many containers
        _warn_once()
    return cast(_Function, compiled)


@cache
def _warn_once() -> None:
    message = "no folder can hold the compiled kernels. Set NUMBA_CACHE_DIR to start faster."
    warnings.warn(message, RuntimeWarning, stacklevel=1)
