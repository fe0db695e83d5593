"""Cheap tests on word frequencies for a change in the stream.

They decide when a trial is worth running, and never change the topics themselves.
"""

import math

import numpy as np
from numpy.typing import NDArray

from online_lda._arrays import Doubles, Ints, Keys
from online_lda._kernels.compiler import kernel

WINDOW_DOCS = 1024  # documents between reviews, and in each window that is compared
# Above this `subject_difference` between two windows, the subject has changed.
# Weeks of ordinary news reach 0.07.
CHANGED_ABOVE = 0.09
BINS = 2**16  # words are counted by the low bits of their keys
# An emerging word is in at least _MIN_DOCS documents, and its frequency has grown by _MIN_RATIO.
_MIN_DOCS, _MIN_RATIO = 4, 3.0

Frequencies = NDArray[np.int32]  # (BINS,) the number of documents that have each word


@kernel
def document_frequencies(keys: Keys) -> Frequencies:
    """Count documents by word, from the concatenated `keys` of their distinct words."""
    found = np.zeros(BINS, np.int32)
    for e in range(len(keys)):
        found[keys[e] & np.uint32(BINS - 1)] += 1
    return found


@kernel
def subject_difference(first: Frequencies, second: Frequencies) -> float:
    """How far two samples differ: about 0 within one stream, and 1 if no word is shared.

    Take two occurrences of one word, and note which sample each is in: this is the correlation
    between the two. Chance alone does not raise it, so it is comparable between streams of short
    and of long documents. The samples may differ in size.
    """
    n_first = n_second = 0
    for b in range(BINS):
        n_first, n_second = n_first + first[b], n_second + second[b]
    p = np.float32(n_first / max(n_first + n_second, 1))
    q, one = np.float32(1) - p, np.float32(1)
    agreement = n_occurrences = np.float32(0)
    for b in range(BINS):
        x, y = np.float32(first[b]), np.float32(second[b])
        pairs = x * (x - one) * q * q + y * (y - one) * p * p - (x + x) * y * p * q
        agreement += pairs / max(x + y - one, one)
        n_occurrences += (x + y) * np.float32(x + y > one)
    return float(agreement / (n_occurrences * p * q + 1e-9))


@kernel
def emerging_words(now: Frequencies, before: Frequencies) -> tuple[Ints, Doubles]:
    """The bins of words that have become more frequent, and the log likelihood ratio of each."""
    n_now = n_before = 0
    for b in range(BINS):
        n_now, n_before = n_now + now[b], n_before + before[b]
    p, bar = n_now / max(n_now + n_before, 1), _MIN_RATIO * n_now / max(n_before, 1)
    bins, evidence, n_found = np.empty(BINS, np.int64), np.empty(BINS), 0
    for b in range(BINS if n_before else 0):
        x, y = now[b], before[b]
        if x >= _MIN_DOCS and x > bar * y:
            bins[n_found] = b
            evidence[n_found] = x * math.log(x / ((x + y) * p))
            evidence[n_found] += y * math.log(max(y, 1) / ((x + y) * (1 - p)))
            n_found += 1
    return bins[:n_found], evidence[:n_found]
