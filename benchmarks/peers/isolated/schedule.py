"""The minibatches and step sizes of the race's online peers, in either environment.

These peers touch every word of every topic at each step, so they do best with few, large steps.
"""

from math import ceil

import scipy.sparse as sp

TAU0, KAPPA = 1.0, 0.5
_STEPS_IN_A_PASS = 8


def batch_size(counts: sp.csr_matrix) -> int:
    return ceil(counts.shape[0] / _STEPS_IN_A_PASS)
