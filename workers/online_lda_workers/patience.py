"""Waiting for something that will come back: a broker, or a model folder's lock."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from online_lda_workers.errors import StoppedError
from online_lda_workers.streams import POLL_SECONDS

log = logging.getLogger(__name__)

_FIRST_WAIT_SECONDS = 0.25
_REMINDER_SECONDS = 60.0

_Result = TypeVar("_Result")


def patiently(
    action: Callable[[], _Result],
    passing: type[Exception],
    should_stop: Callable[[], bool],
    waiting: Callable[[], None] = lambda: None,
    longest_wait: float = 8.0,
) -> _Result:
    """Try again at doubling intervals while it raises `passing`. Raises `StoppedError`."""
    wait, remind_at = _FIRST_WAIT_SECONDS, 0.0
    while True:
        try:
            return action()
        except passing as error:
            waiting()
            if time.monotonic() >= remind_at:
                log.warning("waiting, and trying again: %s", error)
                remind_at = time.monotonic() + _REMINDER_SECONDS
        until, wait = time.monotonic() + wait, min(2 * wait, longest_wait)
        while not should_stop() and time.monotonic() < until:
            time.sleep(POLL_SECONDS / 2)
        if should_stop():
            raise StoppedError("stopped while waiting.")
