"""Cheap signs, from words alone, that the stream has changed. They only say when to look."""

import math

import numpy as np
from numpy.typing import NDArray

from online_lda._arrays import Doubles, Ints, Keys
from online_lda._kernels.compiler import kernel

WINDOW_DOCS = 1024
# Above this `subject_difference` between two windows, the subject has changed.
# Weeks of ordinary news reach 0.07.
CHANGED_ABOVE = 0.09
BINS = 2**16  # words are counted by the low bits of their keys
_FEWEST_DOCS = 4  # that have a word, for it to be rising
_RISING_RATIO = 3.0

Frequencies = NDArray[np.int32]  # (BINS,) the documents that have each word


@kernel
def document_frequencies(keys: Keys) -> Frequencies:
    found = np.zeros(BINS, np.int32)
    for e in range(len(keys)):
        found[keys[e] & np.uint32(BINS - 1)] += 1
    return found


@kernel
def subject_difference(first: Frequencies, second: Frequencies) -> float:
    """From about 0 for two samples of one stream, to 1 if they have no word in common.

    It is the correlation between the samples that two sightings of a word are in. Chance alone does
    not raise it, so it compares between short and long documents. The samples may differ in size.
    """
    n_first = n_second = 0
    for b in range(BINS):
        n_first, n_second = n_first + first[b], n_second + second[b]
    p = np.float32(n_first / max(n_first + n_second, 1))
    q, one = np.float32(1) - p, np.float32(1)
    agreement = doc_counts = np.float32(0)
    for b in range(BINS):
        x, y = np.float32(first[b]), np.float32(second[b])
        pairs = x * (x - one) * q * q + y * (y - one) * p * p - (x + x) * y * p * q
        agreement += pairs / max(x + y - one, one)
        doc_counts += (x + y) * np.float32(x + y > one)
    return float(agreement / (doc_counts * p * q + 1e-9))


@kernel
def emerging_words(now: Frequencies, before: Frequencies) -> tuple[Ints, Doubles]:
    """The bins of words that have become more frequent, and the log likelihood ratio of each."""
    n_now = n_before = 0
    for b in range(BINS):
        n_now, n_before = n_now + now[b], n_before + before[b]
    p, bar = n_now / max(n_now + n_before, 1), _RISING_RATIO * n_now / max(n_before, 1)
    bins, evidence, n_found = np.empty(BINS, np.int64), np.empty(BINS), 0
    for b in range(BINS if n_before else 0):
        x, y = now[b], before[b]
        if x >= _FEWEST_DOCS and x > bar * y:
            bins[n_found] = b
            evidence[n_found] = x * math.log(x / ((x + y) * p))
            evidence[n_found] += y * math.log(max(y, 1) / ((x + y) * (1 - p)))
            n_found += 1
    return bins[:n_found], evidence[:n_found]
