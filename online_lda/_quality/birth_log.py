"""Logs the births and retirements of topics, because the learning step itself never logs."""

import logging
from collections.abc import Iterable

from online_lda._adaptation.generations import Birth
from online_lda._learning.learner import Learner

log = logging.getLogger("online_lda")


def log_births(births: Iterable[Birth], learner: Learner) -> None:
    words = learner.vocabulary.words
    for birth in births:
        old, new = (" ".join(words[s] for s in top) for top in (birth.retired_slots, birth.slots))
        log.info("topic %d retired, as %s: %s", birth.topic, birth.reason, old)
        log.info("topic %d born, as generation %d: %s", birth.topic, birth.generation, new)
