"""Keeps compiled kernels on disk, in place of numba's own cache.

numba's cache cannot be read from a read-only folder, serves only the very processor that filled
it, and misses changes outside a kernel's file. Here a file's name says what it was compiled from
and for. A kernel is looked for first in `PREBUILT`, which an image fills when it is built, and then
in the writable folder that numba chooses.
"""

import hashlib
import pickle
import platform
import shutil
import sys
import uuid
import warnings
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import llvmlite
import numba
import numpy as np
from numba.core import caching, codegen, compiler, serialize
from numba.core.runtime import rtsys

from online_lda._kernels.fingerprint import fingerprint

PREBUILT = Path(__file__).with_name("prebuilt")


class Processor(NamedTuple):
    """A target of compilation, in LLVM's words."""

    name: str
    features: str  # such as "+avx2,-avx512f"

    def runs_code_for(self, other: "Processor") -> bool:
        needed = {feature for feature in other.features.split(",") if feature.startswith("+")}
        return needed <= set(self.features.split(","))


# What prebuilt kernels are compiled for. The features are all that the name implies, so a processor
# that has them can run the code. On Arm, "generic" is Armv8-A, which includes NEON.
BASELINE = (
    Processor(
        "x86-64-v3",
        "+avx,+avx2,+bmi,+bmi2,+cmov,+crc32,+cx16,+cx8,+f16c,+fma,+fxsr,+lzcnt,+mmx,+movbe,"
        "+popcnt,+sahf,+sse,+sse2,+sse3,+sse4.1,+sse4.2,+ssse3,+xsave",
    )
    if platform.machine().lower() in ("x86_64", "amd64")
    else Processor("generic", "")
)

_files_used: set[Path] = set()


def can_run_baseline() -> bool:
    return Processor("this one", codegen.get_host_cpu_features()).runs_code_for(BASELINE)


def copy_used_kernels(folder: Path) -> int:
    """Copy the kernels that this process has loaded or compiled into `folder`, and count them."""
    folder.mkdir()
    for file in _files_used:
        shutil.copyfile(file, folder / file.name)
    return len(_files_used)


class KernelCache(caching.NullCache):  # type: ignore[misc]
    """The compiled forms of one kernel. numba calls the two methods, under its compiler's lock."""

    def __init__(self, function: FunctionType, options_hash: str) -> None:
        self._function, self._options_hash = function, options_hash
        name = f"{function.__module__}.{function.__name__}".partition(".")[2]
        self._name = f"{name}.{sys.implementation.cache_tag}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Compiled code needs only numba's runtime. numba's own cache also prepares the compiler,
        # with `context.refresh()`, which takes a fifth of a command's start-up.
        rtsys.initialize(context)
        triple, *processor = context.codegen().magic_tuple()
        own = Processor(*processor)
        # Setting NUMBA_CPU_NAME asks for code for that processor, in place of the baseline.
        takes_baseline = numba.config.CPU_NAME is None and own.runs_code_for(BASELINE)
        for target in (BASELINE, own) if takes_baseline else (own,):
            if found := _load(PREBUILT / self._file_name(signature, triple, target), context):
                return found
        if self._folder:
            return _load(self._folder / self._file_name(signature, triple, own), context)
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if not self._folder:
            return _warn_once()
        if compiled.library.has_dynamic_globals:
            raise TypeError(
                f"the kernel {self._name} holds an address, so it cannot be cached. "
                "Pass its large global arrays as arguments."
            )
        triple, *processor = compiled.codegen.magic_tuple()
        file = self._folder / self._file_name(signature, triple, Processor(*processor))
        partial = file.with_suffix(f".{uuid.uuid4().hex}")
        try:
            partial.write_bytes(serialize.dumps(compiled._reduce()))
            partial.replace(file)
            _files_used.add(file)
            for other in self._folder.glob(f"{self._name}-*.kernel"):
                if self._source_hash not in other.name:
                    other.unlink(missing_ok=True)
        except OSError:  # such as a full disk
            with suppress(OSError):
                partial.unlink()
            _warn_once()

    def _file_name(self, signature: Any, triple: str, target: Processor) -> str:
        fields = [getattr(kind, "fields", None) for kind in signature]  # of named tuples
        variant = _hash(signature, fields, triple, target)
        return f"{self._name}-{self._source_hash}-{variant}.kernel"

    @cached_property
    def _source_hash(self) -> str:
        versions = numba.__version__, llvmlite.__version__, np.__version__
        return _hash(fingerprint(self._function), self._options_hash, versions)

    @cached_property
    def _folder(self) -> Path | None:
        """NUMBA_CACHE_DIR, `__pycache__` or the user's cache: the first that can be written."""
        try:
            return Path(caching.FunctionCache(self._function).cache_path)
        except RuntimeError:  # a read-only installation and no home folder, as in many containers
            return None


def _load(file: Path, context: Any) -> Any:
    try:
        reduced = pickle.loads(file.read_bytes())
    except (OSError, EOFError, pickle.UnpicklingError):  # absent, or cut short by a power cut
        return None
    _files_used.add(file)
    return compiler.CompileResult._rebuild(context, *reduced)


def _hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


@cache
def _warn_once() -> None:
    message = "no folder can hold the compiled kernels. Set NUMBA_CACHE_DIR to start faster."
    warnings.warn(message, RuntimeWarning, stacklevel=1)
