"""Trains BigARTM's online algorithm, with the two smoothing regularisers that make it LDA."""

import time
import uuid
from collections.abc import Iterable
from itertools import chain, pairwise

import artm
import numpy as np
import scipy.sparse as sp
from protocol import Training, serve
from schedule import KAPPA, TAU0, batch_size

# Summed over the topics. With its default of 0.01 for each, it overfits short texts.
_ALPHA_SUM, _ETA_SUM = 10.0, 5.0


def train(counts: sp.csr_matrix, n_topics: int, seed: int, passes: Iterable[int]) -> Training:
    size = batch_size(counts)
    batches = [_batch(counts[start : start + size]) for start in range(0, counts.shape[0], size)]
    # `artm.LDA` is this model with scores added, which would be computed in every pass.
    model = artm.ARTM(
        num_topics=n_topics,
        num_processors=1,
        dictionary=_dictionary(counts.shape[1]),
        seed=seed,
        regularizers=[
            artm.SmoothSparseThetaRegularizer(tau=_ALPHA_SUM / n_topics),
            # The online algorithm's counts are on the scale of one batch, not of the corpus.
            artm.SmoothSparsePhiRegularizer(tau=_ETA_SUM / n_topics / len(batches)),
        ],
    )
    in_ram = artm.BatchVectorizer(batches=batches, process_in_memory_model=model)
    seconds = 0.0
    for done, wanted in pairwise(chain([0], passes)):
        start = time.process_time()
        for _ in range(done, wanted):
            model.fit_online(in_ram, tau0=TAU0, kappa=KAPPA)
        seconds += time.process_time() - start
        phi, tokens, _ = model.get_phi_dense()
        yield seconds, phi[np.argsort([int(word) for _, word in tokens])].T


def _batch(counts: sp.csr_matrix) -> artm.messages.Batch:
    """Documents in BigARTM's own form. A word's name is the number of its column."""
    words, places = np.unique(counts.indices, return_inverse=True)
    batch = artm.messages.Batch(id=str(uuid.uuid4()), token=map(str, words))
    for number, (start, stop) in enumerate(pairwise(counts.indptr)):
        batch.item.add(
            id=number,
            token_id=places[start:stop].tolist(),
            token_weight=counts.data[start:stop].tolist(),
        )
    return batch


def _dictionary(n_words: int) -> artm.Dictionary:
    dictionary = artm.Dictionary()
    dictionary.create(artm.messages.DictionaryData(name="words", token=map(str, range(n_words))))
    return dictionary


if __name__ == "__main__":
    serve(train)
