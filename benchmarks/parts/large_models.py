"""Models of many topics: their speed and quality, their compact snapshots, and their peak RAM."""

import json
import re
import shutil
import time
import urllib.request
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from string import ascii_lowercase
from unittest import mock

import numpy as np
import scipy.sparse as sp

from benchmarks.harness.corpus import Quality, write_texts
from benchmarks.harness.experiment import BATCH_SIZE, Experiment
from benchmarks.harness.processes import (
    ONLINE_LDA,
    RELEASE,
    RELEASE_NAME,
    ROOT,
    run_online_lda,
    run_python,
    server,
    unpack_commit,
)
from benchmarks.harness.table import UPPER_LIMIT, Measurement
from benchmarks.harness.timing import interleaved_medians
from online_lda import SavedModel, load
from online_lda._inference import count_forms
from online_lda._inference.word_weights import WordWeights

_MANY_TOPICS, _MANY_WORDS, _MOST_MEGABYTES = 10_000, 100_000, 4000
_MOST_TEXTS = 25_000
_CIPHER = str.maketrans(ascii_lowercase, ascii_lowercase[13:] + ascii_lowercase[:13])
_SCORED_TEXTS = 100

# This program also runs in the earlier release. The first call only loads the kernels.
_LEARN_PROGRAM = """
import sys, time, scipy.sparse as sp, online_lda
counts, (k, seed) = sp.load_npz(sys.argv[1]), map(int, sys.argv[2:])
online_lda.OnlineLDA(min(k, 1000), seed=seed).partial_fit(counts[:3000])
start = time.process_time()
online_lda.OnlineLDA(k, seed=seed).partial_fit(counts)
print(counts.shape[0] / (time.process_time() - start))
"""


def lists_and_table(experiment: Experiment) -> Iterator[Measurement]:
    """Time one pass over the count matrix, and compare its topics with those of a dense table."""
    corpus, path = experiment.corpus, experiment.scratch / "train.npz"
    sp.save_npz(path, corpus.train)

    def speed(tree: Path) -> float:
        arguments = path, experiment.n_topics, experiment.seed
        return float(run_python(_LEARN_PROGRAM, *arguments, tree=tree))

    release = unpack_commit(RELEASE, experiment.cache)
    ours, old = interleaved_medians(partial(speed, ROOT), partial(speed, release), repeats=3)
    yield Measurement("Documents per CPU second", ours, RELEASE_NAME, old)

    def quality() -> tuple[Quality, float]:
        model = experiment.new_lda().partial_fit(corpus.train).model
        topics = WordWeights.of(np.ascontiguousarray(model.beta.T))
        theta = model.transform(corpus.shown_matrix())
        return corpus.quality(model.beta), corpus.hidden_perplexity(topics, theta)

    listed, listed_scores = quality()
    with mock.patch.object(count_forms, "SPARSE_FROM", experiment.n_topics + 1):
        dense, dense_scores = quality()
    yield Measurement("Perplexity", listed.perplexity, "a dense table", dense.perplexity)
    yield Measurement("Perplexity by its own scores", listed_scores, "a dense table", dense_scores)
    yield Measurement("NPMI", listed.npmi, "a dense table", dense.npmi)


def compact_snapshots(experiment: Experiment) -> Iterator[Measurement]:
    """Save one pass over the count matrix as a dense snapshot, and convert that."""
    corpus, folder = experiment.corpus, experiment.scratch / "converted"
    experiment.new_lda().partial_fit(corpus.train).save(folder)
    dense = load(folder).beta
    SavedModel(folder).convert("compact")

    def megabytes(kind: str) -> list[float]:
        return [file.stat().st_size / 1e6 for file in sorted((folder / kind).iterdir())]

    (before, after), (memory_before, memory_after) = megabytes("snapshots"), megabytes("memory")
    yield Measurement("MB of a compact snapshot", after, "a dense one", before)
    yield Measurement("MB of a compact snapshot", after, "dense beta alone", dense.nbytes / 1e6)
    yield Measurement("MB of its memory file", memory_after, "a dense one's", memory_before)
    change = corpus.perplexity(load(folder).beta) / corpus.perplexity(dense) - 1
    yield Measurement("Per cent more perplexity than a dense one", 100 * change, UPPER_LIMIT, 0.5)
    shutil.rmtree(folder)


def peak_ram(experiment: Experiment) -> Iterator[Measurement]:
    """Train, resume and serve 10,000 topics of 100,000 words, whatever K the command was given.

    Each text also comes enciphered, because few corpora have so many words that are not rare.
    """
    scratch, folder = experiment.scratch, experiment.scratch / "large"
    originals = experiment.corpus.texts[:_MOST_TEXTS]
    texts = [each for text in originals for each in (text, text.lower().translate(_CIPHER))]
    options = "--model", folder, "--no-refine", "--keep-snapshots", 1

    def measured(what: str, megabytes: float, seconds: float) -> Iterator[Measurement]:
        yield Measurement(f"Peak RAM in MB to {what}", megabytes, UPPER_LIMIT, _MOST_MEGABYTES)
        yield Measurement(f"Elapsed seconds to {what}", seconds)

    def train(what: str, name: str, part: list[str], *more: object) -> Iterator[Measurement]:
        usage = run_online_lda("train", write_texts(scratch / name, part), *options, *more)
        yield from measured(what, usage.peak_megabytes, usage.wall_seconds)

    sizes = "-k", _MANY_TOPICS, "--max-words", _MANY_WORDS, "--seed", experiment.seed
    yield from train("train and save", "first.jsonl", texts, *sizes, "--compact-snapshots")
    yield from train("resume, learn a minibatch and save", "more.jsonl", texts[:BATCH_SIZE])
    yield Measurement("Published words", SavedModel(folder).info()["n_words"])
    yield Measurement("MB of the snapshot", (folder / "latest.safetensors").stat().st_size / 1e6)

    documents = json.dumps({"documents": [{"text": text} for text in texts[:_SCORED_TEXTS]]})
    requests = {
        f"start to serve, and score {_SCORED_TEXTS} texts": {"v1/score": documents.encode()},
        "then serve the topics and the snapshot": {"v1/topics": None, "v1/snapshot": None},
        "then serve the report": {"report.json": None},
    }
    start = time.perf_counter()
    with server(*ONLINE_LDA, "serve", folder, "--port") as (port, process_id):
        for what, bodies in requests.items():
            for route, body in bodies.items():
                with urllib.request.urlopen(f"http://127.0.0.1:{port}/{route}", body) as response:
                    response.read()
            yield from measured(what, _peak_megabytes(process_id), time.perf_counter() - start)
            start = time.perf_counter()
    shutil.rmtree(folder)


def _peak_megabytes(process_id: int) -> float:
    """The peak RAM of a running process so far, as Linux reports it."""
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process_id}/status").read_text())
    return int(kibibytes) * 1024 / 1e6
