"""How good the topics get, whatever the time."""

from collections.abc import Iterator

from benchmarks.gibbs import sampled_topics
from benchmarks.trial import Figure, Trial

_NAMES = "Perplexity", "NPMI", "Diversity", "Duplicates"  # the fields of a score


def gibbs(trial: Trial) -> Iterator[Figure]:
    corpus = trial.corpus
    ours = corpus.score(trial.learner().fit(corpus.train, passes=20).model.beta)
    sampled = sampled_topics(corpus, trial.n_topics, trial.sweeps, trial.seed, trial.keep)
    for name, our, other in zip(_NAMES, ours, corpus.score(sampled), strict=True):
        yield Figure(f"{name} after 20 passes", our, f"tomotopy, {trial.sweeps:,} sweeps", other)


def text(trial: Trial) -> Iterator[Figure]:
    """The model finds its own words. It is still scored on all of the matrix's."""
    corpus = trial.corpus
    from_text = trial.learner().fit(corpus.texts, passes=5).model
    from_matrix = trial.learner().fit(corpus.train, passes=5).model
    yield Figure(
        "Perplexity after five passes over raw text",
        corpus.perplexity(corpus.aligned(from_text.beta, list(from_text.words))),
        "over the matrix",
        corpus.perplexity(from_matrix.beta),
    )
