"""SIGTERM and Ctrl-C as a request to stop."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def stop_requests() -> Iterator[Callable[[], bool]]:
    """Yields a test of whether a signal has come. A second Ctrl-C ends the process at once."""
    received = False

    def note(*_: object) -> None:
        nonlocal received
        received = True
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    earlier = {number: signal.signal(number, note) for number in _SIGNALS}
    try:
        yield lambda: received
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
