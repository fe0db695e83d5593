"""The decorators that compile kernels with numba.

numba's cache notices changes to a kernel's own file only. So a kernel's helpers stay beside it, and
after a change here the `__pycache__` folders must be deleted.
"""

import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

_Function = TypeVar("_Function", bound=Callable[..., object])

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},  # sums may be reordered, which lets them vectorise
}


def inline(function: _Function) -> _Function:
    """Compile a helper that is inlined into kernels.

    It cannot allocate arrays, and in return it has no reference counting.
    """
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(_Function, numba.njit(_nrt=False, **options, **_OPTIONS)(function))


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    compiled = numba.njit(no_cfunc_wrapper=True, **_OPTIONS)(function)
    try:
        compiled.enable_caching()
    except RuntimeError:  # a read-only installation and no home folder, as in many containers
        _warn_once()
    return cast(_Function, compiled)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, table: Any, row: Any, column: Any) -> Any:
    """In a kernel, start to bring `table[row, column]` into the second-level cache."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        array = context.make_array(table)(context, builder, values[0])
        address = cgutils.get_item_pointer(context, builder, table, array, values[1:])
        read, level, data = map(ir.IntType(32), (0, 2, 1))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[read.type] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), read, level, data])
        return context.get_dummy_value()

    return numba.void(table, numba.intp, numba.intp), generate


@cache
def _warn_once() -> None:
    message = "no folder can hold the compiled kernels. Set NUMBA_CACHE_DIR to start faster."
    warnings.warn(message, RuntimeWarning, stacklevel=1)
