"""Settings that belong to the whole process, which the library therefore leaves alone."""

import gc
import sys


def tune_interpreter() -> None:
    # Records die young and form no cycles, and a full collection walks all of numba's objects.
    gc.set_threshold(50_000)
    # A thread that comes back from a kernel or a socket would wait 5 ms for the GIL.
    sys.setswitchinterval(0.0002)
