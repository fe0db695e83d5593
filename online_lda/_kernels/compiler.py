"""The decorators that compile kernels with numba."""

from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.core.types.misc import unliteral
from numba.extending import intrinsic

from online_lda._kernels.cache import KernelCache
from online_lda._kernels.fingerprint import file_hash, note_sources

_Function = TypeVar("_Function", bound=Callable[..., object])

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},  # sums may be reordered, which lets them vectorise
}
_OPTIONS_HASH = file_hash(__file__)  # every kernel depends on this file
_FIRST_LEVEL, _SECOND_LEVEL = 3, 2  # LLVM's numbers for the caches


def inline(function: _Function) -> _Function:
    """Compile a helper that is inlined into kernels.

    It cannot allocate arrays, and in return it has no reference counting.
    """
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(_Function, _compiled(function, _nrt=False, **options))


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls. It is cached on disk and releases the GIL."""
    compiled = _compiled(function, no_cfunc_wrapper=True)
    compiled._cache = KernelCache(cast(FunctionType, function), _OPTIONS_HASH)
    return cast(_Function, compiled)


def _compiled(function: Any, **options: bool) -> Any:
    note_sources(function)
    compiled = numba.njit(**options, **_OPTIONS)(function)
    if compiled is function:  # NUMBA_DISABLE_JIT is set
        return function
    # When a kernel passes a constant, numba would compile the function anew for that value.
    # One version for its type is enough, since LLVM folds the constant when it inlines the call.
    for_types = compiled.get_call_template
    compiled.get_call_template = lambda args, named: for_types([*map(unliteral, args)], named)
    return compiled


def _prefetcher(array_type: Any, locality: int = _SECOND_LEVEL) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        array = context.make_array(array_type)(context, builder, values[0])
        address = cgutils.get_item_pointer(context, builder, array_type, array, values[1:])
        read, level, data = map(ir.IntType(32), (0, locality, 1))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[read.type] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), read, level, data])
        return context.get_dummy_value()

    return generate


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, table: Any, row: Any, column: Any) -> Any:
    """In a kernel, start to bring `table[row, column]` into the second-level cache."""
    return numba.void(table, numba.intp, numba.intp), _prefetcher(table)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch_element(_: Any, vector: Any, index: Any) -> Any:
    """The same for `vector[index]`."""
    return numba.void(vector, numba.intp), _prefetcher(vector)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch_near(_: Any, vector: Any, index: Any) -> Any:
    """The same into the first-level cache, for an element that is read very soon."""
    return numba.void(vector, numba.uintp), _prefetcher(vector, _FIRST_LEVEL)
