"""Scoring and learning beside those of a release, which is taken from the git history."""

import shutil
import subprocess
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import scipy.sparse as sp

from benchmarks import command
from benchmarks.trial import Figure, Pick, Trial
from online_lda import load
from online_lda._inference.completion import log_likelihoods
from online_lda._inference.word_weights import WordWeights

_COMMIT = "4209623"
_AGAINST = f"commit {_COMMIT}"
_TURNS, _BACKLOG_DOCS, _SCORED_DOCS = 5, 100_000, 5000

_LEARN = """
import sys, scipy.sparse as sp, online_lda
folder, k, seed = sys.argv[1], *map(int, sys.argv[2:])
counts, words = sp.load_npz(f"{folder}/train.npz"), open(f"{folder}/words.txt").read().split()
online_lda.OnlineLDA(k, seed=seed).fit(counts, 3, words=words).save(f"{folder}/model")
"""
_SCORE = """
import json, sys, time, numpy as np, scipy.sparse as sp, online_lda
folder = sys.argv[1]
model = online_lda.load(f"{folder}/model")
np.save(f"{folder}/theta.npy", model.transform(sp.load_npz(f"{folder}/shown.npz")))
texts = [json.loads(line)["text"] for line in open(f"{folder}/texts.jsonl")]
model.transform(texts[:10])
start = time.process_time()
model.transform(texts)
print(len(texts) / (time.process_time() - start))
"""


def scoring(trial: Trial) -> Iterator[Figure]:
    """Both score with one snapshot, which the release has written."""
    corpus, shown, folder = trial.corpus, trial.corpus.shown, trial.folder / f"score-{trial.seed}"
    folder.mkdir()
    sp.save_npz(folder / "train.npz", corpus.train)
    shape = shown.n_docs, len(corpus.words)
    sp.save_npz(
        folder / "shown.npz", sp.csr_matrix((shown.counts, shown.rows, shown.starts), shape)
    )
    (folder / "words.txt").write_text(" ".join(corpus.words))
    command.write_records(folder / "texts.jsonl", corpus.texts[:_SCORED_DOCS])
    command.python(_LEARN, folder, trial.n_topics, trial.seed, tree=_released(trial))
    beta = WordWeights.of(np.ascontiguousarray(load(folder / "model").beta.T))

    def measured(tree: Path) -> tuple[float, float]:
        speed = float(command.python(_SCORE, folder, tree=tree))
        likelihood = log_likelihoods(beta, np.load(folder / "theta.npy"), corpus.hidden).sum()
        return np.exp(-likelihood / corpus.hidden.n_tokens), speed

    turns = [[measured(command.ROOT), measured(_released(trial))] for _ in range(_TURNS)]
    ours, theirs = np.median(turns, axis=0)
    yield Figure("Perplexity of document completion", ours[0], _AGAINST, theirs[0], Pick.HIGHEST)
    yield Figure("Texts scored per CPU second", ours[1], _AGAINST, theirs[1], Pick.LOWEST)


def backlog(trial: Trial) -> Iterator[Figure]:
    """`train --no-refine` on a file of raw text, with its start-up."""
    texts = islice(cycle(trial.corpus.texts), _BACKLOG_DOCS)
    path = command.write_records(trial.folder / "backlog.jsonl", texts)
    settings = "--model", trial.folder / "backlog", "-k", trial.n_topics, "--seed", trial.seed

    def released() -> float:
        shutil.rmtree(trial.folder / "backlog", ignore_errors=True)
        return command.run("train", path, *settings, tree=_released(trial)).cpu_seconds

    turns = [[command.train(trial, path).cpu_seconds, released()] for _ in range(_TURNS)]
    ours, theirs = _BACKLOG_DOCS / np.median(turns, axis=0)
    yield Figure("Texts learned per CPU second", ours, _AGAINST, theirs, Pick.LOWEST)


def _released(trial: Trial) -> Path:
    """Its source tree, which is kept with its compiled kernels."""
    tree = (trial.keep / f"release-{_COMMIT}").resolve()
    if not tree.exists():
        archive = trial.folder / "release.tar"
        subprocess.run(["git", "archive", "-o", archive, _COMMIT], cwd=command.ROOT, check=True)
        shutil.unpack_archive(archive, tree)
    return tree
