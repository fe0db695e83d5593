"""The peak RAM and the start-up time of `online-lda train`."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from string import ascii_lowercase

from benchmarks.harness.corpus import write_texts
from benchmarks.harness.experiment import BATCH_SIZE, Experiment
from benchmarks.harness.processes import run_online_lda, train_unrefined
from benchmarks.harness.table import UPPER_LIMIT, Measurement, Summary
from online_lda._settings import DEFAULTS

_SHORT_STREAM_DOCS = DEFAULTS["memory_docs"]  # just enough to fill the document memory


def peak_ram(experiment: Experiment) -> Iterator[Measurement]:
    """Compare the peak RAM on a short stream and on one ten times as long, with refinement."""

    def peak_megabytes(n_docs: int) -> float:
        texts = islice(_enciphered(experiment.corpus.texts), n_docs)
        path = write_texts(experiment.scratch / "stream.jsonl", texts)
        options = experiment.train_options(experiment.scratch / "model")
        return run_online_lda("train", path, *options, "--overwrite").peak_megabytes

    short, long = _SHORT_STREAM_DOCS, 10 * _SHORT_STREAM_DOCS
    short_peak = peak_megabytes(short)
    long_peak = peak_megabytes(long)
    measure = f"Peak RAM in MB while learning {long:,} texts"
    yield Measurement(measure, long_peak, f"learning {short:,} texts", short_peak, Summary.HIGHEST)


def start_up_time(experiment: Experiment) -> Iterator[Measurement]:
    """Time the whole command on a file of one minibatch."""
    path = write_texts(experiment.scratch / "batch.jsonl", experiment.corpus.texts[:BATCH_SIZE])
    train_unrefined(experiment, path)  # fills the cache of compiled kernels
    seconds = train_unrefined(experiment, path).wall_seconds
    measure = "Elapsed seconds to start, learn one minibatch, save and exit"
    yield Measurement(measure, seconds, UPPER_LIMIT, 2)


def _enciphered(texts: Sequence[str]) -> Iterator[str]:
    """Repeat the texts in each of the 26 Caesar ciphers in turn, so that new words keep coming."""
    for shift in cycle(range(26)):
        cipher = str.maketrans(ascii_lowercase, ascii_lowercase[shift:] + ascii_lowercase[:shift])
        for text in texts:
            yield text.translate(cipher)
