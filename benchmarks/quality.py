"""How good the topics get, whatever the time."""

from collections.abc import Iterator

from benchmarks.corpus import word_counter
from benchmarks.gibbs import sampled
from benchmarks.trial import Figure, Trial
from online_lda import OnlineLDA
from online_lda._settings import DEFAULTS

_NAMES = "Perplexity", "NPMI", "Diversity", "Duplicates"  # the fields of a score


def gibbs(trial: Trial) -> Iterator[Figure]:
    corpus = trial.corpus
    ours = corpus.score(trial.learner().fit(corpus.train, passes=20).model.beta)
    theirs = sampled(corpus, trial.n_topics, trial.sweeps, trial.seed, trial.keep).beta
    for name, our, other in zip(_NAMES, ours, corpus.score(theirs), strict=True):
        yield Figure(f"{name} after 20 passes", our, f"tomotopy, {trial.sweeps:,} sweeps", other)


def text(trial: Trial) -> Iterator[Figure]:
    """The model finds its own words. It is still scored on all of the matrix's.

    So each word that we drop and the matrix keeps is a heavy penalty, whatever the topics are.
    """
    corpus = trial.corpus
    on_matrix = corpus.perplexity(trial.learner().fit(corpus.train, passes=5).model.beta)
    lists = {"the matrix's": word_counter().get_stop_words(), "our own": DEFAULTS["stop_words"]}
    for whose, stop_words in lists.items():
        lda = OnlineLDA(trial.n_topics, seed=trial.seed, stop_words=stop_words)
        model = lda.fit(corpus.texts, passes=5).model
        yield Figure(
            f"Perplexity after five passes over raw text, with {whose} stop words",
            corpus.perplexity(corpus.aligned(model.beta, list(model.words))),
            "over the matrix",
            on_matrix,
        )
