"""Writes log lines to standard error, and a live progress line if that is a terminal."""

import logging
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

log = logging.getLogger(__name__)

_LOG_EVERY_SECONDS = 10.0
_DRAW_EVERY_SECONDS = 0.1

# Takes a function that formats the progress line, and calls it only when a line is due. So it is
# cheap enough to call for every record.
ShowProgress = Callable[[Callable[[], str]], None]


def printable(text: str) -> str:
    """Escape the characters of a user's text that a terminal or a log reader might act on."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


class _Handler(logging.Handler):
    """Prints each log record, with a timestamp unless standard error is a terminal."""

    def emit(self, record: logging.LogRecord) -> None:
        message = printable(record.getMessage())
        if record.exc_info:  # a bug while handling a request; the server keeps running
            message += "\n" + "".join(traceback.format_exception(*record.exc_info))
        if sys.__stderr__ and sys.__stderr__.isatty():
            prefix = "" if record.levelno <= logging.INFO else f"{record.levelname.lower()}: "
        else:
            when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(record.created))
            prefix = f"{when} {record.levelname} "
        try:
            # Looked up each time: while progress is shown, rich stands in for sys.stderr.
            print(prefix + message, file=sys.stderr, flush=True)
        except OSError:  # a closed log must not prevent the last snapshot from being saved
            self.handleError(record)


def start_logging() -> None:
    """Send the logs and warnings to standard error, and silence those of Kafka and Dask."""
    root = logging.getLogger()
    root.handlers = [_Handler()]
    for package in ("online_lda", "online_lda_workers"):
        logging.getLogger(package).setLevel(logging.INFO)
    # kafka-python logs each retry, and at debug level its settings with their passwords.
    # Dask logs each fault with a traceback, and the trainer logs its own summary instead.
    for name in "kafka", "distributed", "tornado":
        logger = logging.getLogger(name)
        logger.setLevel(logging.WARNING)
        logger.handlers, logger.propagate = [logging.NullHandler()], False
    warnings.showwarning = lambda message, *_, **__: log.warning("%s", message)


@contextmanager
def progress(beside_output: bool = False) -> Iterator[ShowProgress]:
    """Yield a function that shows progress: as a live line on a terminal, or else as log lines.

    Pass `beside_output` if results go to standard output, because a live line on the same terminal
    would garble them.
    """
    if not sys.stderr.isatty() or (beside_output and sys.stdout.isatty()):
        yield _throttled(log.info, _LOG_EVERY_SECONDS)
        return
    # Slow to import, and only a terminal needs them.
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("dots", "starting")
    with Live(spinner, console=Console(stderr=True), transient=True, redirect_stdout=False):
        yield _throttled(
            lambda line: spinner.update(text=Text(printable(line))), _DRAW_EVERY_SECONDS
        )


def announcing_compilation() -> AbstractContextManager[None]:
    """Log once if numba compiles a kernel, to explain why the first run pauses."""
    message = "compiling the kernels for this processor; later runs reuse them"
    return on_first_compilation(lambda: log.info(message))


@contextmanager
def on_first_compilation(action: Callable[[], None]) -> Iterator[None]:
    """Call `action` when numba first compiles a kernel in the block, if it does."""
    from numba.core import event

    class Listener(event.Listener):  # type: ignore[misc]
        has_acted = False

        def on_start(self, _: object) -> None:
            if not self.has_acted:
                self.has_acted = True
                action()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


def _throttled(show: Callable[[str], None], seconds: float) -> ShowProgress:
    """Wrap `show` so that it runs at most once in `seconds`, and only for a changed line."""
    due, last = time.monotonic() + seconds, ""

    def show_if_due(line: Callable[[], str]) -> None:
        nonlocal due, last
        if time.monotonic() >= due:
            due = time.monotonic() + seconds
            if (text := line()) != last:  # so that an idle stream does not fill the log
                show(last := text)

    return show_if_due
