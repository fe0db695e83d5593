"""The trainer's memory, and how soon it starts."""

from collections.abc import Iterator
from itertools import cycle, islice
from string import ascii_lowercase

from benchmarks import command
from benchmarks.trial import BATCH_SIZE, Figure, Pick, Trial
from online_lda._settings import DEFAULTS


def memory(trial: Trial) -> Iterator[Figure]:
    """With refining. The short stream fills the memory of documents, and both go through the
    corpus in one cipher after another, so that new words never stop coming.
    """

    def peak(n_docs: int) -> float:
        ciphers = (
            str.maketrans(ascii_lowercase, ascii_lowercase[shift:] + ascii_lowercase[:shift])
            for shift in cycle(range(26))
        )
        texts = (text.translate(cipher) for cipher in ciphers for text in trial.corpus.texts)
        path = command.write_records(trial.folder / "stream.jsonl", islice(texts, n_docs))
        settings = "--model", trial.folder / "model", "-k", trial.n_topics, "--seed", trial.seed
        return command.run("train", path, *settings, "--overwrite").peak_megabytes

    short, long = peak(DEFAULTS["memory_docs"]), peak(10 * DEFAULTS["memory_docs"])
    yield Figure(
        "Peak MB on a stream ten times as long", long, "the short one", short, Pick.HIGHEST
    )


def start(trial: Trial) -> Iterator[Figure]:
    path = command.write_records(trial.folder / "batch.jsonl", trial.corpus.texts[:BATCH_SIZE])
    command.train(trial, path)  # fills the cache of kernels
    seconds = command.train(trial, path).seconds
    yield Figure("Seconds to start, learn one batch, save and exit", seconds, "the limit", 2)
