"""Tunes the Python interpreter. This affects the whole process, so the library does not do it."""

import atexit
import gc
import sys


def tune_interpreter() -> None:
    # Collect less often: records are short-lived and form no cycles, and a full collection has to
    # walk all of numba's objects.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # otherwise Python makes several full collections as it exits
    # By default, a thread that returns from a kernel or a socket waits 5 ms for the GIL.
    sys.setswitchinterval(0.0002)
