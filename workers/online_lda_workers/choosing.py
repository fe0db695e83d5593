"""Compares numbers of topics on a sample of the sources."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial

from online_lda._choosing import Candidate, measured, n_held_out, sampled
from online_lda._fitting import Pass
from online_lda._learner import Learner
from online_lda._memory import check_memory
from online_lda._progress import Progress
from online_lda._recipe import Recipe
from online_lda_workers import console
from online_lda_workers.advice import Advice
from online_lda_workers.endpoints import Endpoints
from online_lda_workers.fitting import Reader, described

log = logging.getLogger(__name__)


def compare(
    reader: Reader, recipes: Sequence[Recipe], n_docs: int, threads: int
) -> list[Candidate]:
    settings, progress, advice = recipes[0].settings, Progress(), Advice()
    for recipe in recipes:
        check_memory(recipe.settings.n_topics, settings.max_words)
    with ExitStack() as stack, console.progress() as show, console.announcing_compilation():
        sources = Endpoints(stack, reader.kafka_config).archive(
            reader.names, reader.layout, reader.start
        )
        batches = reader.batches(sources, settings.stop_words, progress, advice.rejected, show)
        sample = sampled(batches, n_docs, settings.seed)
        advice.on_fields(reader.decoder.unseen)
        n_sampled = sample.counts.n_docs
        log.info(
            f"sampled {n_sampled:,} of {progress.documents.learned:,} documents, and held out "
            f"{n_held_out(n_sampled):,} of those"
        )

        def passed(n_topics: int, done: Pass) -> None:
            show(lambda: f"{n_topics} topics: {described(done)}")

        candidates = []
        for recipe in recipes:
            learner = Learner.create(recipe.settings)
            learner.threads, k = threads, recipe.settings.n_topics
            n_all = progress.documents.learned
            candidates.append(measured(learner, sample, n_all, recipe, partial(passed, k)))
            advice.on_stop_words(learner)
        return candidates
