"""Refines the trainer's topics while it waits for records, and when its sources have ended."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from online_lda._learner import Learner
from online_lda._refining import (
    Refinement,
    has_much_news,
    has_news,
    remembers_enough,
    too_little_remembered,
)
from online_lda_workers.reporting import Reporter

log = logging.getLogger(__name__)


class Refiner:
    """The caller sees to it that no step of the learner is under way."""

    def __init__(self, learner: Learner, reporter: Reporter) -> None:
        self._learner, self._reporter = learner, reporter
        self._refinement: Refinement | None = None

    @contextmanager
    def meanwhile(self) -> Iterator[None]:
        """Refines on another thread, which stops within one batch of the end of the block."""
        learner = self._learner
        if not self._refinement and has_much_news(learner) and remembers_enough(learner):
            self._refinement = Refinement(learner)
        if not self._refinement:
            yield
            return
        must_stop = threading.Event()

        def refine() -> None:
            while self._refinement and not must_stop.is_set():
                self._advance(self._refinement)

        with ThreadPoolExecutor(1) as thread:
            done = thread.submit(refine)
            try:
                yield
            finally:
                must_stop.set()
        done.result()

    def to_the_end(self, should_stop: Callable[[], bool], between: Callable[[], None]) -> None:
        """Starts afresh, so that the result does not depend on what was begun while waiting."""
        learner = self._learner
        if not (has_news(learner) and learner.settings.memory_docs) or should_stop():
            return
        if not remembers_enough(learner):
            log.info("%s", too_little_remembered(learner, "--memory-docs"))
            return
        refinement = self._refinement = Refinement(learner)
        log.info(f"refining the topics on {refinement.n_docs:,} remembered documents")
        while self._refinement:
            if should_stop():
                log.info("stopped refining: the topics stay as they were, and a rerun refines them")
                return
            self._advance(refinement)
            self._reporter.refining(refinement.passes.fraction_done)
            between()

    def _advance(self, refinement: Refinement) -> None:
        start, topics = time.process_time(), self._learner.topics
        births = refinement.advance()
        is_taken = self._learner.topics is not topics
        self._reporter.refined(time.process_time() - start, is_taken, births)
        if refinement.is_over:
            self._refinement = None
