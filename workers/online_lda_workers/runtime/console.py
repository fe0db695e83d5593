"""Standard error: log lines anywhere, and a live line of progress on a terminal."""

import logging
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.spinner import Spinner
from rich.text import Text

log = logging.getLogger(__name__)

_LOG_EVERY_SECONDS = 10.0
_DRAW_EVERY_SECONDS = 0.1

# Called as often as there is news; it asks for the line only when it is time to show one.
ShowProgress = Callable[[Callable[[], str]], None]


def printable(text: str) -> str:
    """Users' text with everything escaped that a terminal or a log reader might act on."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        message = printable(record.getMessage())
        if record.exc_info:  # a bug in a request, which the server outlives
            message += "\n" + "".join(traceback.format_exception(*record.exc_info))
        if sys.__stderr__ and sys.__stderr__.isatty():
            prefix = "" if record.levelno <= logging.INFO else f"{record.levelname.lower()}: "
        else:
            when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))
            prefix = f"{when} {record.levelname} "
        try:
            # Looked up each time: while progress is shown, rich stands in for sys.stderr.
            print(prefix + message, file=sys.stderr, flush=True)
        except OSError:  # a closed log must not cost the model its last snapshot
            self.handleError(record)


def start_logging() -> None:
    root = logging.getLogger()
    root.handlers = [_Handler()]
    for ours in ("online_lda", "online_lda_workers"):
        logging.getLogger(ours).setLevel(logging.INFO)
    # kafka-python logs each retry, and at debug level its settings with their passwords.
    # Dask logs each fault with a traceback, and the trainer says what matters of it.
    for name in "kafka", "distributed", "tornado":
        theirs = logging.getLogger(name)
        theirs.setLevel(logging.WARNING)
        theirs.handlers, theirs.propagate = [logging.NullHandler()], False
    warnings.showwarning = lambda message, *_, **__: log.warning("%s", message)


@contextmanager
def progress(beside_output: bool = False) -> Iterator[ShowProgress]:
    """A live line would garble results that stream to the same terminal."""
    if not sys.stderr.isatty() or (beside_output and sys.stdout.isatty()):
        yield _throttled(log.info, _LOG_EVERY_SECONDS)
        return
    spinner = Spinner("dots", "starting")
    with Live(spinner, console=Console(stderr=True), transient=True, redirect_stdout=False):
        yield _throttled(
            lambda line: spinner.update(text=Text(printable(line))), _DRAW_EVERY_SECONDS
        )


@contextmanager
def announcing_compilation() -> Iterator[None]:
    """Say why the first run after an installation pauses."""
    from numba.core import event

    class Listener(event.Listener):  # type: ignore[misc]
        announced = False

        def on_start(self, _: object) -> None:
            if not self.announced:
                log.info("compiling the kernels for this processor; later runs reuse them")
            self.announced = True

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


def _throttled(show: Callable[[str], None], seconds: float) -> ShowProgress:
    due, last = time.monotonic() + seconds, ""

    def offer(line: Callable[[], str]) -> None:
        nonlocal due, last
        if time.monotonic() >= due:
            due = time.monotonic() + seconds
            if (text := line()) != last:  # an idle stream does not fill the log
                show(last := text)

    return offer
