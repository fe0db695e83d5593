"""The trainer's memory, and how soon it starts."""

from collections.abc import Iterator
from string import ascii_lowercase

from benchmarks import command
from benchmarks.trial import BATCH_SIZE, Figure, Trial
from online_lda._settings import DEFAULTS


def memory(trial: Trial) -> Iterator[Figure]:
    """The long stream is the corpus in ten ciphers, so that new words never stop coming."""
    texts, path = trial.corpus.texts, trial.folder / "stream.jsonl"
    once = command.train(trial, command.write_records(path, texts)).peak_megabytes
    ciphers = (
        str.maketrans(ascii_lowercase, ascii_lowercase[shift:] + ascii_lowercase[:shift])
        for shift in range(10)
    )
    command.write_records(path, (text.translate(cipher) for cipher in ciphers for text in texts))
    long = command.train(trial, path).peak_megabytes
    limit = 300 + 5 * trial.n_topics * DEFAULTS["max_words"] * 4 / 1e6
    measure = "Peak MB on a stream ten times as long"
    yield Figure(measure, long, "the corpus once", once)
    yield Figure(measure, long, "300 MB + 20 bytes × K × max_words", limit)


def start(trial: Trial) -> Iterator[Figure]:
    path = command.write_records(trial.folder / "batch.jsonl", trial.corpus.texts[:BATCH_SIZE])
    command.train(trial, path)  # fills the cache of kernels
    seconds = command.train(trial, path).seconds
    yield Figure("Seconds to start, learn one batch, save and exit", seconds, "the limit", 2)
