"""How good the topics are after each way of training, mostly compared with Gibbs sampling."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import normalized_mutual_info_score

from benchmarks.harness.corpus import count_vectorizer, write_texts
from benchmarks.harness.experiment import Experiment
from benchmarks.harness.processes import run_online_lda
from benchmarks.harness.table import Measurement, Summary
from benchmarks.harness.timing import cpu_seconds
from benchmarks.peers.gibbs_sampler import gibbs_baseline
from online_lda import OnlineLDA, load
from online_lda._arrays import Ints
from online_lda._settings import DEFAULTS

# The table's names for the fields of `Quality`, in their order.
_QUALITY_NAMES = (
    "Perplexity",
    "NPMI",
    "Diversity (fraction of top words that are distinct)",
    "Duplicate topics",
)


def twenty_passes(experiment: Experiment) -> Iterator[Measurement]:
    """Compare 20 passes over the count matrix with Gibbs sampling."""
    corpus = experiment.corpus
    ours = corpus.quality(experiment.new_lda().fit(corpus.train, passes=20).model.beta)
    gibbs = gibbs_baseline(experiment)
    for name, our, their in zip(_QUALITY_NAMES, ours, corpus.quality(gibbs.beta), strict=True):
        yield Measurement(f"{name} after 20 passes", our, gibbs.name, their)


def raw_text(experiment: Experiment) -> Iterator[Measurement]:
    """Compare a model that chooses its own vocabulary from raw text with one of the count matrix.

    Both are evaluated on all the matrix's words. So each word that the matrix keeps and the first
    model drops is a heavy penalty, however good its topics are.
    """
    corpus = experiment.corpus
    from_matrix = corpus.perplexity(experiment.new_lda().fit(corpus.train, passes=5).model.beta)
    stop_lists = {
        "the count matrix's": count_vectorizer().get_stop_words(),
        "the default": DEFAULTS["stop_words"],
    }
    for whose, stop_words in stop_lists.items():
        lda = OnlineLDA(experiment.n_topics, seed=experiment.seed, stop_words=stop_words)
        yield Measurement(
            f"Perplexity after five passes over raw text, with {whose} stop words",
            corpus.perplexity(corpus.topics_of(lda.fit(corpus.texts, passes=5).model)),
            "five passes over the count matrix",
            from_matrix,
        )


def train_command(experiment: Experiment) -> Iterator[Measurement]:
    """Compare `online-lda train` on raw text with Gibbs sampling on the count matrix."""
    corpus = experiment.corpus
    folder = experiment.scratch / f"model-{experiment.seed}"
    path = write_texts(experiment.scratch / "texts.jsonl", corpus.texts)
    run_online_lda("train", path, *experiment.train_options(folder))
    model = load(folder)
    gibbs = gibbs_baseline(experiment)

    has_words = np.diff(corpus.train.indptr) > 0  # the sampler leaves out empty documents
    top_topics = model.transform(corpus.texts).argmax(axis=1)[has_words]
    yield Measurement(
        "Percent of documents whose top topic is the most common one",
        _percent_most_common(top_topics),
        gibbs.name,
        _percent_most_common(gibbs.top_topics),
        Summary.HIGHEST,
    )
    yield Measurement(
        "Perplexity after `online-lda train` on raw text",
        corpus.perplexity(corpus.topics_of(model)),
        gibbs.name,
        corpus.perplexity(gibbs.beta),
        Summary.HIGHEST,
    )
    if corpus.labels:
        labels = np.array(corpus.labels)[has_words]
        yield Measurement(
            "Normalised mutual information of documents' top topics and labels",
            normalized_mutual_info_score(labels, top_topics),
            gibbs.name,
            normalized_mutual_info_score(labels, gibbs.top_topics),
            Summary.LOWEST,
        )


def refinement(experiment: Experiment) -> Iterator[Measurement]:
    """Compare one pass over the count matrix, followed by `refine()`, with Gibbs sampling."""
    corpus, lda = experiment.corpus, experiment.new_lda()
    seconds = cpu_seconds(lambda: lda.partial_fit(corpus.train).refine())
    gibbs = gibbs_baseline(experiment)
    ours, theirs = corpus.quality(lda.model.beta), corpus.quality(gibbs.beta)
    for measure, our, their, summary in [
        ("Perplexity after", ours.perplexity, theirs.perplexity, Summary.HIGHEST),
        ("NPMI after", ours.npmi, theirs.npmi, Summary.LOWEST),
        ("CPU seconds for", seconds, gibbs.cpu_seconds, Summary.HIGHEST),
    ]:
        yield Measurement(f"{measure} one pass and `refine()`", our, gibbs.name, their, summary)


def _percent_most_common(topics: Ints) -> float:
    return float(100 * np.bincount(topics).max() / len(topics))
