"""Compares numbers of topics on a sample of the sources."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

from online_lda._internal.archives import FitPass, TopicCountSearch
from online_lda._internal.records import Progress
from online_lda._internal.settings import FitPlan
from online_lda_workers.fit.archive_reader import ArchiveReader
from online_lda_workers.fit.job import describe_pass
from online_lda_workers.io.endpoints import Endpoints
from online_lda_workers.runtime import console
from online_lda_workers.train.advice import Advice

log = logging.getLogger(__name__)


def compare(
    reader: ArchiveReader, plans: Sequence[FitPlan], n_docs: int, threads: int
) -> list[dict[str, Any]]:
    settings, progress, advice = plans[0].settings, Progress(), Advice()
    with ExitStack() as stack, console.progress() as show, console.announcing_compilation():
        sources = Endpoints(stack, reader.kafka_config).archive(
            reader.names, reader.file_options, reader.start
        )
        batches = reader.batches(sources, settings.stop_words, progress, advice.rejected, show)
        search = TopicCountSearch(plans, batches, n_docs)
        advice.on_fields(reader.parser.unseen)
        log.info(
            f"sampled {search.n_sampled:,} of {search.n_documents:,} documents, and held out "
            f"{search.n_held_out:,} of those"
        )

        def passed(n_topics: int, done: FitPass) -> None:
            show(lambda: f"{n_topics} topics: {describe_pass(done)}")

        rows = []
        for plan in plans:
            quality, learner = search.measure(
                plan, threads, partial(passed, plan.settings.n_topics)
            )
            rows.append(quality._asdict())
            advice.on_stop_words(learner)
        return rows
