"""How kernels are compiled.

numba's cache notices changes to a kernel's own file only. So a kernel's helpers stay beside it,
and after a change here the `__pycache__` folder must be deleted.
"""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

_Function = TypeVar("_Function", bound=Callable[..., object])


def kernel(function: _Function) -> _Function:
    """Cached on disk and free of the GIL. Sums may be reordered, which lets them vectorise."""
    compiler = numba.njit(
        nogil=True,
        cache=True,
        forceinline=True,
        error_model="numpy",
        fastmath={"reassoc", "contract", "nsz"},
    )
    return cast(_Function, compiler(function))
