"""Trains RustMallet's sparse Gibbs sampler, which has one thread. A pass is one sweep."""

import time
from collections.abc import Iterable

import numpy as np
import scipy.sparse as sp
from protocol import Training, serve
from pyrmallet import _rust_mallet as mallet  # its README documents this as the low-level API

_DIGITS_TO_LETTERS = str.maketrans("0123456789", "abcdefghij")
# Its defaults suit runs of 1,000 sweeps, and would learn no prior in a short one.
_ALPHA_SUM = 5.0  # at the start
_OPTIMISE_EVERY = 10
_MOST_SAMPLES = 5


def train(counts: sp.csr_matrix, n_topics: int, seed: int, passes: Iterable[int]) -> Training:
    """It cannot resume, so each number of sweeps is a separate run."""
    # Its tokeniser keeps only words of two or more letters.
    words = np.array([f"w{n}".translate(_DIGITS_TO_LETTERS) for n in range(counts.shape[1])])
    texts = [" ".join(words[np.repeat(row.indices, row.data)]) for row in counts]
    corpus = mallet.Corpus.from_strings(texts)

    def run(n_sweeps: int) -> tuple[float, mallet.TopicModel]:
        start = time.process_time()
        model = mallet.train(
            corpus, num_topics=n_topics, seed=seed, alpha_sum=_ALPHA_SUM, **_schedule(n_sweeps)
        )
        return time.process_time() - start, model

    set_up, _ = run(0)
    for n_sweeps in passes:
        seconds, model = run(n_sweeps)
        columns = {word: column for column, word in enumerate(model.vocabulary)}
        # A word that is in no training document gets the topic's lowest probability.
        topics = np.array(model.topic_word_matrix(), np.float32)
        topics = np.column_stack([topics, topics.min(axis=1)])
        yield seconds - set_up, topics[:, [columns.get(word, -1) for word in words]]


def _schedule(n_sweeps: int) -> dict[str, int]:
    """Learn the priors from the start, and average samples from the last quarter of the sweeps."""
    n_samples = min(_MOST_SAMPLES, max(n_sweeps // 4, 1))
    interval = n_sweeps // 4 // n_samples
    return {
        "iterations": n_sweeps - n_samples * interval,
        "burn_in": 0,
        "optimize_interval": _OPTIMISE_EVERY,
        "num_samples": n_samples,
        "sample_interval": interval,
    }


if __name__ == "__main__":
    serve(train)
