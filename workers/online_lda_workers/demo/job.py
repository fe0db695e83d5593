"""What `online-lda demo` does with its corpus."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from online_lda._internal.models import read_snapshot
from online_lda._internal.records import FileOptions, Message, MessageParser
from online_lda_workers.demo import docstrings
from online_lda_workers.errors import ServiceError
from online_lda_workers.io.endpoints import Endpoints
from online_lda_workers.io.file_source import FileSource
from online_lda_workers.runtime import console
from online_lda_workers.score.report import Corpus, write_report
from online_lda_workers.train.job import Job, run_trainer

log = logging.getLogger(__name__)

_PASSES = 8
_BURST, _BURST_SECONDS = 50, 0.25


class Made(NamedTuple):
    corpus: Path
    model: Path
    report: Path


def learn_and_report(folder: Path, should_stop: Callable[[], bool]) -> Made | None:
    """None if it was stopped."""
    made = Made(folder / "docstrings.jsonl", folder / "model", folder / "report.html")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with made.corpus.open("wb") as file:
            file.writelines(message.encode() + b"\n" for message in _messages())
    except OSError as error:
        raise ServiceError(f"cannot write {made.corpus}: {error.strerror}. Pass --dir.") from None
    job = Job([str(made.corpus)], made.model, {}, passes=_PASSES, overwrite=True)
    run_trainer(job, should_stop)
    if should_stop():
        return None
    sources = [FileSource(made.corpus, FileOptions())]
    corpus = Corpus(sources, MessageParser(), dates="ignored")
    write_report("Python's docstrings", read_snapshot(made.model), corpus, made.report)
    return made


def feed_for_ever(to: str, kafka_config: Path | None, should_stop: Callable[[], bool]) -> None:
    with ExitStack() as stack:
        sink, messages = Endpoints(stack, kafka_config).sink(to), cycle(_messages())
        log.info("sending them to %s, over and over", to)
        while not should_stop():
            for message in islice(messages, _BURST):
                sink.send(message.encode(), str(message.id).encode())
            time.sleep(_BURST_SECONDS)
            sink.confirm()


def _messages() -> list[Message]:
    log.info("reading the docstrings of the standard library, NumPy and SciPy")
    with console.progress() as show:
        return docstrings.collect(show)
