"""Models with different numbers of topics, measured on the same documents."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from online_lda import _evaluation
from online_lda._arrays import Doubles
from online_lda._batches import Batch
from online_lda._errors import InputError
from online_lda._fitting import Fitting, Pass
from online_lda._inference.counts import Counts
from online_lda._learner import Learner
from online_lda._recipe import Recipe
from online_lda._text.words import Words, WordTable

_HELD_OUT, _MOST_HELD_OUT, _FEWEST_DOCUMENTS = 0.1, 5000, 50
_PIECE_DOCS = 1024


class Candidate(NamedTuple):
    n_topics: int
    perplexity: float
    npmi: float
    diversity: float
    unused: int
    duplicates: int


def sampled(batches: Iterable[Batch], n_docs: int, seed: int) -> Batch:
    """A uniform sample in a random order: the documents that draw the lowest numbers."""
    rng, table = np.random.default_rng(seed), WordTable()
    parts, draws = list[Counts](), [np.zeros(0)]
    balance = 0  # of raw texts over the other documents

    def lowest() -> tuple[Words, Counts, Doubles]:
        numbers = np.concatenate(draws)
        kept = np.argsort(numbers)[:n_docs]
        words, counts = Counts.stacked(parts).taken(kept).compacted()
        return table.words[words], counts, numbers[kept]

    for batch in batches:
        parts.append(batch.counts.renumbered(table.add(batch.words)))
        draws.append(rng.random(batch.counts.n_docs))
        balance += batch.counts.n_docs * (1 if batch.from_text else -1)
        if sum(map(len, draws)) > 2 * n_docs:
            words, counts, numbers = lowest()
            table, draws = WordTable(), [numbers]
            parts = [counts.renumbered(table.add(words))]
    return Batch(*lowest()[:2], balance > 0)


def n_held_out(n_docs: int) -> int:
    if n_docs < _FEWEST_DOCUMENTS:
        raise InputError(f"{n_docs} documents are too few to compare on. Give {_FEWEST_DOCUMENTS}.")
    return min(round(_HELD_OUT * n_docs), _MOST_HELD_OUT)


def measured(
    learner: Learner, sample: Batch, n_docs: int, recipe: Recipe, progress: Callable[[Pass], None]
) -> Candidate:
    """Fits a new `learner` by the algorithm that all `n_docs` documents would get.

    The vocabulary does not depend on K, so perplexities compare.
    """
    held_out, train = np.split(np.arange(sample.counts.n_docs), [n_held_out(sample.counts.n_docs)])
    words, counts = sample.counts.taken(train).compacted()
    by_slot = learner.encode(Batch(sample.words[words], counts, sample.from_text)).known
    fitting = Fitting(learner, by_slot, recipe, len(train) / n_docs)
    for done in fitting.passes():
        progress(done)
    fitting.finish()

    model = learner.model()
    known = sample.counts.renumbered(model._columns.find(sample.words))
    test = known.taken(held_out)
    found = _evaluation.evaluate_counts(model, [(test, test)])
    together = _evaluation.Cooccurrence(_evaluation.top_words(model.beta), len(model.words))
    for piece in known.pieces(_PIECE_DOCS):  # pairs meet too seldom in the held-out ones alone
        together.add(piece.without_empty())
    npmi, n_unused = float(together.npmi().mean()), int(learner.lives.unused.sum())
    figures = found.perplexity, npmi, found.diversity, n_unused, found.duplicates
    return Candidate(recipe.settings.n_topics, *figures)
