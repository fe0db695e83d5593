"""Waiting for something that will come back: a broker, a lock or a first snapshot."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from online_lda_workers.errors import StoppedError

log = logging.getLogger(__name__)

_REMINDER_SECONDS = 60.0
_NAP_SECONDS = 0.1
_LONGEST_WAIT_SECONDS = 8.0

_Result = TypeVar("_Result")


class Backoff:
    """When to try next. The wait doubles with each failure in a row."""

    def __init__(self, shortest: float, longest: float = _LONGEST_WAIT_SECONDS) -> None:
        self._shortest, self._longest = shortest, longest
        self._wait, self._due_at = shortest, 0.0

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._due_at

    def tried(self, succeeded: bool) -> None:
        self._wait = self._shortest if succeeded else min(2 * self._wait, self._longest)
        self._due_at = time.monotonic() + self._wait


def retry(
    action: Callable[[], _Result],
    passing: type[Exception],
    should_stop: Callable[[], bool],
    waiting: Callable[[], None] = lambda: None,
    longest_wait: float = _LONGEST_WAIT_SECONDS,
) -> _Result:
    """Try again while it raises `passing`. Raises `StoppedError`."""
    backoff, remind_at = Backoff(_NAP_SECONDS, longest_wait), 0.0
    while True:
        try:
            return action()
        except passing as error:
            waiting()
            if time.monotonic() >= remind_at:
                log.warning("waiting, and trying again: %s", error)
                remind_at = time.monotonic() + _REMINDER_SECONDS
        backoff.tried(succeeded=False)
        while not (should_stop() or backoff.is_due):
            time.sleep(_NAP_SECONDS)
        if should_stop():
            raise StoppedError("stopped while waiting.")
