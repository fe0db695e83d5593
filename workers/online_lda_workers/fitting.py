"""Reads an archive into memory, and fits a model to it."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from online_lda._archive import BATCH_DOCS, Archive
from online_lda._batches import Batch
from online_lda._errors import SettingError
from online_lda._fitting import Fitting, Pass
from online_lda._input.entries import Layout
from online_lda._input.messages import Decoder
from online_lda._learner import Learner
from online_lda._progress import Progress
from online_lda._recipe import Recipe
from online_lda._snapshots import store
from online_lda_workers import console
from online_lda_workers.advice import Advice
from online_lda_workers.batching import Pending, sift
from online_lda_workers.dead_letters import DEAD_LETTERS
from online_lda_workers.endpoints import Endpoints, require_apart
from online_lda_workers.kafka.reading import Start
from online_lda_workers.rejects import RejectGuard
from online_lda_workers.signals import stop_requests
from online_lda_workers.streams import Pass as Reading
from online_lda_workers.streams import Reject, Source

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Reader:
    """How the sources are to be read."""

    names: Sequence[str]
    decoder: Decoder
    layout: Layout
    kafka_config: Path | None
    start: Start
    stops_on_rejects: bool

    def batches(
        self,
        sources: Sequence[Source],
        stop_words: Sequence[str],
        progress: Progress,
        rejected: Callable[[Reject], None],
        show: console.ShowProgress,
    ) -> Iterator[Batch]:
        """Every record once. `progress` gets their counts and positions."""
        pending, guard = Pending(stop_words), RejectGuard({}, self.stops_on_rejects)
        for source in sources:
            progress.positions.update(source.starting_points({}))
            source.begin(progress.positions, Reading())
            while not source.finished:
                poll = source.poll()
                documents, sifting = sift(poll.records, self.decoder, with_payload=True)
                for reject in sifting.rejects:
                    rejected(reject)
                guard.note(sifting.accepted, sifting.reasons())
                pending.add(poll.records, documents)
                pending.progress.positions.update(poll.reached)
                if pending.n_docs >= BATCH_DOCS or source.finished:
                    batch, read = pending.take()
                    progress.advance(read)
                    yield from [batch] if batch else []
                show(lambda: f"{progress.documents.total:,} records read")
            guard.source_ended()


def fit(
    reader: Reader,
    recipe: Recipe,
    model: Path,
    dead_letters: str | None,
    overwrite: bool,
    threads: int,
) -> None:
    dead_letters = dead_letters or str(model / DEAD_LETTERS)
    require_apart(reader.names, str(model), "--model")
    require_apart(reader.names, dead_letters, "--dead-letters")
    learner, archive = Learner.create(recipe.settings), Archive()
    learner.threads, progress, advice = threads, learner.progress, Advice()
    with ExitStack() as stack:
        endpoints = Endpoints(stack, reader.kafka_config)
        sources = endpoints.archive(reader.names, reader.layout, reader.start)
        folder = stack.enter_context(store.writing(model))
        if (model / store.LATEST).exists() and not overwrite:
            raise SettingError(
                f"{model} has a model. Pass --overwrite to replace it, or go on from it with train."
            )
        letters, show = endpoints.sink(dead_letters), stack.enter_context(console.progress())
        stack.enter_context(console.announcing_compilation())

        def rejected(reject: Reject) -> None:
            letters.send(reject.letter)
            advice.rejected(reject)

        for batch in reader.batches(sources, recipe.settings.stop_words, progress, rejected, show):
            archive.add(batch)
        letters.confirm()
        fitting = Fitting(learner, learner.encode(archive.take()).known, recipe)
        with stop_requests() as should_stop:
            for done in fitting.passes():
                if done.number == 1:
                    goal = "" if done.algorithm == fitting.algorithm else ", for a start"
                    log.info("%s: up to %d passes%s", done.algorithm, done.limit, goal)
                show(partial(described, done))
                if should_stop():
                    log.warning("stopped early, at %s", described(done))
                    break
            fitting.finish()
            header = folder.publish(learner).header
    log.info("saved snapshot %d, after %s", header.snapshot, described(done))
    advice.on_stop_words(learner)
    advice.on_faults(fitting.faults())
    advice.finished(learner, progress.documents, dead_letters, reader.decoder.unseen)


def described(done: Pass) -> str:
    objective = f"{done.objective:.3f} nats a token"
    return f"{done.algorithm} pass {done.number} of {done.limit}, {objective}"
