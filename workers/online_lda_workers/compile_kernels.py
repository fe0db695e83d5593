"""Builds every compiled kernel into this installation, so that no later process has to compile.

The Dockerfile runs `python -m online_lda_workers.compile_kernels`. It is not a public command.
"""

import multiprocessing
import os
import shutil
import sys
import tempfile
import warnings
from itertools import product

import numpy as np

from online_lda import OnlineLDA, evaluate, fit_batch, load, sample
from online_lda._internal.kernels import (
    BASELINE,
    PREBUILT,
    SPARSE_FROM,
    can_run_baseline,
    copy_used_kernels,
)
from online_lda_workers.io.kafka.record_kernels import N_COLUMNS, locate_fields

_N_DOCS = 2100  # enough for the learner to look for a change of subject


def run_every_kernel() -> None:
    """Train and score a little, which loads or compiles each kernel with the types that it gets."""
    words = ["".join(letters) for letters in product("bdgkpz", "aeiou", "bdgkpz", "a")]
    counts = sample(_N_DOCS, length=30, n_topics=4, n_words=len(words)).counts
    texts = [" ".join(np.repeat(words, row)) for row in counts.toarray()]
    few = [*texts[:50], "naïve", "baker's"]  # only ASCII takes the fast path
    locate_fields(np.frombuffer(b"", np.uint8), np.empty((0, N_COLUMNS), np.int64))
    with warnings.catch_warnings(), tempfile.TemporaryDirectory() as folder:
        warnings.simplefilter("ignore")  # about the quality of such small models
        OnlineLDA(4).fit(texts).refine().save(folder)
        evaluate(load(folder), few)
        OnlineLDA("auto", seed_words={"first": words[:2]}).partial_fit(texts)
        with_lists = OnlineLDA(SPARSE_FROM, compact_snapshots=True).fit(texts[:1100])
        with_lists.save(f"{folder}/many")
        OnlineLDA.resume(f"{folder}/many").model.transform(few)
        for algorithm in "vb", "cvb0":
            small = OnlineLDA(2, algorithm=algorithm, compact_snapshots=True).partial_fit(few)
            small.save(f"{folder}/{algorithm}")
        for algorithm in "gibbs", "cvb0":
            fit_batch(few, 2, algorithm=algorithm, passes=2)


def prebuild() -> None:
    """Fill `PREBUILT` with the kernels for the processor that numba is set to compile for."""
    shutil.rmtree(PREBUILT, ignore_errors=True)
    run_every_kernel()
    print(f"{copy_used_kernels(PREBUILT)} compiled kernels are in {PREBUILT}")


def main() -> None:
    if not can_run_baseline():  # as under some emulators. The installation works all the same.
        print(
            f"no kernels were built, because this processor is older than {BASELINE.name}. "
            "Build on a newer one, or each process will compile them when it starts.",
            file=sys.stderr,
        )
        return
    with tempfile.TemporaryDirectory() as cache:
        # numba reads these when it is imported, so they need a new process.
        os.environ.update(
            NUMBA_CPU_NAME=BASELINE.name,
            NUMBA_CPU_FEATURES=BASELINE.features,
            NUMBA_CACHE_DIR=cache,
        )
        process = multiprocessing.get_context("spawn").Process(target=prebuild)
        process.start()
        process.join()
    sys.exit(process.exitcode)


if __name__ == "__main__":
    main()
