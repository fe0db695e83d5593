"""How a peer's program talks to the benchmark.

Its arguments are a folder, the number of topics and the seed. For each number of passes on standard
input, it saves its topics after that many in the folder, and prints the CPU seconds that they took.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import scipy.sparse as sp

COUNTS_FILE = "counts.npz"  # (documents, V)
TOPICS_FILE = "topics.npy"  # (K, V)

Training = Iterator[tuple[float, np.ndarray]]


def serve(train: Callable[[sp.csr_matrix, int, int, Iterable[int]], Training]) -> None:
    """Run `train(counts, n_topics, seed, passes)` for the benchmark."""
    folder, n_topics, seed = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3])
    counts = sp.load_npz(folder / COUNTS_FILE)
    for seconds, topics in train(counts, n_topics, seed, map(int, sys.stdin)):
        np.save(folder / TOPICS_FILE, topics)
        print(seconds, flush=True)
