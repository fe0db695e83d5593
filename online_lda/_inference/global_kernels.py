"""The compiled parts of the global step. `reference.py` has the plain twins.

`stored` (slots, K) holds N / scale, and `slots` names the rows that a batch touches. No kernel
here reads any other row.
"""

import numpy as np

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._inference.compiler import kernel
from online_lda._inference.simd import LANES, load, prefetch, splat, store

f32 = np.float32
u64 = np.uint64

_AHEAD = 8  # rows lie far apart in memory, so each is asked for this long before its turn


@kernel
def read_rows(
    stored: Floats, slots: Ints, scale: f32, eta: f32, factors: Floats, out: Floats
) -> None:
    """out = (eta + N[slots]) * factors, with one factor for each topic."""
    for u in range(len(slots)):
        coming = slots[min(u + _AHEAD, len(slots) - 1)]
        for k in range(0, len(factors), LANES):
            prefetch(stored, coming, k)
            lambda_ = splat(eta) + splat(scale) * load(stored, slots[u], k)
            store(lambda_ * load(factors, k), out, u, k)


@kernel
def add_rows(stored: Floats, slots: Ints, weight: f32, expected: Floats) -> Floats:
    """stored[slots] += weight * expected. Returns what each topic gained."""
    gained = np.zeros(stored.shape[1] + LANES, np.float32)
    for u in range(len(slots)):
        coming = slots[min(u + _AHEAD, len(slots) - 1)]
        for k in range(0, stored.shape[1], LANES):
            prefetch(stored, coming, k)
            gain = splat(weight) * load(expected, u, k)
            store(load(stored, slots[u], k) + gain, stored, slots[u], k)
            store(load(gained, k) + gain, gained, k)
    return gained[:-LANES]


@kernel
def _mix(x: u64) -> u64:
    """The SplitMix64 finaliser (Steele, Lea and Flood 2014)."""
    x = (x ^ (x >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> u64(27))) * u64(0x94D049BB133111EB)
    return x ^ (x >> u64(31))


@kernel
def seed_rows(stored: Floats, slots: Ints, keys: Ints, seed: int, values: Floats) -> Doubles:
    """Fill rows with draws from the 256 `values`, decided by key and seed. Returns their sums."""
    gained = np.zeros(stored.shape[1])
    for u in range(len(slots)):
        state, bits = _mix(_mix(u64(seed)) + u64(keys[u])), u64(0)
        for k in range(len(gained)):
            if k % 8 == 0:
                state += u64(0x9E3779B97F4A7C15)
                bits = _mix(state)
            draw, bits = values[bits & u64(255)], bits >> u64(8)
            stored[slots[u], k] = draw
            gained[k] += draw
    return gained
