"""Names for compiling kernels, and for building the compiled kernels into an installation."""

from online_lda._inference.count_forms import SPARSE_FROM
from online_lda._kernels.cache import BASELINE, PREBUILT, can_run_baseline, copy_used_kernels
from online_lda._kernels.compiler import inline, kernel
from online_lda._text.phrases.counter import compile_phrase_kernel

__all__ = [
    "BASELINE",
    "PREBUILT",
    "SPARSE_FROM",
    "can_run_baseline",
    "compile_phrase_kernel",
    "copy_used_kernels",
    "inline",
    "kernel",
]
