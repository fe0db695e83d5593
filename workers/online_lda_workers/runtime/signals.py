"""Turns SIGTERM and Ctrl-C into a request to stop cleanly."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def stop_requests() -> Iterator[Callable[[], bool]]:
    """Yield a function that says whether a signal has arrived. A further Ctrl-C exits at once."""
    received = False

    def on_signal(*_: object) -> None:
        nonlocal received
        received = True
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    previous_handlers = {number: signal.signal(number, on_signal) for number in _SIGNALS}
    try:
        yield lambda: received
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
