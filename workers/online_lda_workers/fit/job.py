"""Reads an archive into memory, and fits a model to it."""

import logging
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from online_lda._internal.archives import Archive, BatchFit, FitPass, diagnose_archive
from online_lda._internal.errors import SettingError
from online_lda._internal.models import open_store
from online_lda._internal.settings import FitPlan
from online_lda._internal.training import Learner
from online_lda_workers.fit.archive_reader import ArchiveReader
from online_lda_workers.io.dead_letters import DEAD_LETTERS
from online_lda_workers.io.endpoints import Endpoints, require_no_overlap
from online_lda_workers.io.outcomes import Reject
from online_lda_workers.runtime import console
from online_lda_workers.runtime.signals import stop_requests
from online_lda_workers.train.advice import Advice

log = logging.getLogger(__name__)


def fit_archive(
    reader: ArchiveReader,
    plan: FitPlan,
    model: Path,
    dead_letters: str | None,
    overwrite: bool,
    threads: int,
) -> None:
    dead_letters = dead_letters or str(model / DEAD_LETTERS)
    require_no_overlap(reader.names, str(model), "--model")
    require_no_overlap(reader.names, dead_letters, "--dead-letters")
    learner, archive = Learner.create(plan.settings), Archive()
    learner.threads, progress, advice = threads, learner.progress, Advice()
    with ExitStack() as stack:
        endpoints = Endpoints(stack, reader.kafka_config)
        sources = endpoints.archive(reader.names, reader.file_options, reader.start)
        store = open_store(model)
        writer = stack.enter_context(store.writing())
        if store.has_model() and not overwrite:
            raise SettingError(
                f"{model} has a model. Pass --overwrite to replace it, or go on from it with train."
            )
        letters, show = endpoints.sink(dead_letters), stack.enter_context(console.progress())
        stack.enter_context(console.announcing_compilation())

        def rejected(reject: Reject) -> None:
            letters.send(reject.letter)
            advice.rejected(reject)

        for batch in reader.batches(sources, plan.settings.stop_words, progress, rejected, show):
            archive.add(batch)
        letters.confirm()
        fitting = BatchFit.of_documents(learner, archive.take(), plan)
        with stop_requests() as should_stop:
            for done in fitting.passes():
                if done.number == 1:
                    goal = "" if done.algorithm == fitting.algorithm else ", for a start"
                    log.info("%s: up to %d passes%s", done.algorithm, done.limit, goal)
                show(partial(describe_pass, done))
                if should_stop():
                    log.warning("stopped early, at %s", describe_pass(done))
                    break
            fitting.finish()
            header = writer.publish(learner).header
    log.info("saved snapshot %d, after %s", header.snapshot, describe_pass(done))
    advice.on_stop_words(learner)
    advice.on_faults(diagnose_archive(learner, fitting.corpus))
    advice.finished(learner, progress.documents, dead_letters, reader.parser.unseen)


def describe_pass(done: FitPass) -> str:
    objective = f"{done.objective:.3f} nats a token"
    return f"{done.algorithm} pass {done.number} of {done.limit}, {objective}"
