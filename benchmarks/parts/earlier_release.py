"""Scoring and training, compared with an earlier release that is taken from the git history."""

import shutil
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from benchmarks.harness.corpus import write_texts
from benchmarks.harness.experiment import Experiment
from benchmarks.harness.processes import (
    RELEASE,
    RELEASE_NAME,
    ROOT,
    run_online_lda,
    run_python,
    train_unrefined,
    unpack_commit,
)
from benchmarks.harness.table import Measurement, Summary
from benchmarks.harness.timing import interleaved_medians
from online_lda import load
from online_lda._inference.word_weights import WordWeights

_TRAINED_DOCS = 100_000
_SCORED_DOCS, _SCORED_WEIGHTS = 5000, 2_000_000  # at most, so many topics take fewer documents

# These programs run in the earlier release, so they use only the public API that it had.
_TRAIN_PROGRAM = """
import sys, scipy.sparse as sp, online_lda
folder, k, seed = sys.argv[1], *map(int, sys.argv[2:])
counts, words = sp.load_npz(f"{folder}/train.npz"), open(f"{folder}/words.txt").read().split()
online_lda.OnlineLDA(k, seed=seed).fit(counts, 3, words=words).save(f"{folder}/model")
"""
_SCORE_PROGRAM = """
import json, sys, time, numpy as np, scipy.sparse as sp, online_lda
folder = sys.argv[1]
model = online_lda.load(f"{folder}/model")
np.save(f"{folder}/theta.npy", model.transform(sp.load_npz(f"{folder}/shown.npz")))
texts = [json.loads(line)["text"] for line in open(f"{folder}/texts.jsonl")]
counts = sp.load_npz(f"{folder}/scored.npz")
model.transform(texts[:10])
for docs in texts, counts:
    start = time.process_time()
    model.transform(docs)
    print(len(texts) / (time.process_time() - start))
"""


def scoring(experiment: Experiment) -> Iterator[Measurement]:
    """Compare the two versions' scoring, with one snapshot that the earlier release has written."""
    corpus = experiment.corpus
    folder = experiment.scratch / f"score-{experiment.seed}"
    folder.mkdir()
    sp.save_npz(folder / "train.npz", corpus.train)
    sp.save_npz(folder / "shown.npz", corpus.shown_matrix())
    (folder / "words.txt").write_text(" ".join(corpus.words))
    n_docs = min(_SCORED_DOCS, _SCORED_WEIGHTS // experiment.n_topics)
    write_texts(folder / "texts.jsonl", corpus.texts[:n_docs])
    sp.save_npz(folder / "scored.npz", corpus.train[:n_docs])
    release = _unpack_release(experiment)
    run_python(_TRAIN_PROGRAM, folder, experiment.n_topics, experiment.seed, tree=release)
    topics = WordWeights.of(np.ascontiguousarray(load(folder / "model").beta.T))

    def perplexity_and_speeds(tree: Path) -> list[float]:
        speeds = map(float, run_python(_SCORE_PROGRAM, folder, tree=tree).split())
        return [corpus.hidden_perplexity(topics, np.load(folder / "theta.npy")), *speeds]

    ours, old = interleaved_medians(
        lambda: perplexity_and_speeds(ROOT), lambda: perplexity_and_speeds(release)
    )
    measure = "Perplexity of document completion, scoring with the same snapshot"
    yield Measurement(measure, ours[0], RELEASE_NAME, old[0], Summary.HIGHEST)
    measure = "Texts scored per CPU second"
    yield Measurement(measure, ours[1], RELEASE_NAME, old[1], Summary.LOWEST)
    measure = "Rows of a count matrix scored per CPU second"
    yield Measurement(measure, ours[2], RELEASE_NAME, old[2], Summary.LOWEST)


def training_speed(experiment: Experiment) -> Iterator[Measurement]:
    """Compare the two versions' `train` on a file of raw text, without refinement."""
    texts = islice(cycle(experiment.corpus.texts), _TRAINED_DOCS)
    path = write_texts(experiment.scratch / "backlog.jsonl", texts)
    model = experiment.scratch / "backlog"
    release = _unpack_release(experiment)

    def release_seconds() -> float:
        shutil.rmtree(model, ignore_errors=True)
        options = experiment.train_options(model)
        return run_online_lda("train", path, *options, tree=release).cpu_seconds

    ours, old = _TRAINED_DOCS / interleaved_medians(
        lambda: train_unrefined(experiment, path).cpu_seconds, release_seconds
    )
    measure = "Texts learned per CPU second by `train --no-refine`, including its start-up"
    yield Measurement(measure, ours, RELEASE_NAME, old, Summary.LOWEST)


def _unpack_release(experiment: Experiment) -> Path:
    return unpack_commit(RELEASE, experiment.cache)
