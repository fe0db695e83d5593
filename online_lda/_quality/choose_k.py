"""Models with different numbers of topics, measured on the same documents."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from online_lda._arrays import Doubles
from online_lda._batch.batch_fit import BatchFit, FitPass
from online_lda._batch.plan import FitPlan
from online_lda._corpus.batches import Batch
from online_lda._corpus.counts import Counts
from online_lda._errors import InputError
from online_lda._learning.learner import Learner
from online_lda._quality import evaluation
from online_lda._ram import require_memory_for_topics
from online_lda._text.words import Words, WordTable

_HELD_OUT, _MOST_HELD_OUT, _FEWEST_DOCUMENTS = 0.1, 5000, 50
_PIECE_DOCS = 1024


class Quality(NamedTuple):
    """The quality of one model, on the held-out part of the sample."""

    n_topics: int
    perplexity: float
    npmi: float
    diversity: float
    unused: int
    duplicates: int


def draw_sample(batches: Iterable[Batch], n_docs: int, seed: int) -> tuple[Batch, int]:
    """A uniform sample in a random order: the documents that draw the lowest numbers.

    Also returns how many documents there were.
    """
    rng, table = np.random.default_rng(seed), WordTable()
    parts, draws = list[Counts](), [np.zeros(0)]
    n_all = n_texts = 0

    def lowest() -> tuple[Words, Counts, Doubles]:
        numbers = np.concatenate(draws)
        kept = np.argsort(numbers)[:n_docs]
        words, counts = Counts.stacked(parts).taken(kept).compacted()
        return table.words[words], counts, numbers[kept]

    for batch in batches:
        parts.append(batch.counts.renumbered(table.add(batch.words)))
        draws.append(rng.random(batch.counts.n_docs))
        n_all += batch.counts.n_docs
        n_texts += batch.counts.n_docs * batch.from_text
        if sum(map(len, draws)) > 2 * n_docs:
            words, counts, numbers = lowest()
            table, draws = WordTable(), [numbers]
            parts = [counts.renumbered(table.add(words))]
    return Batch(*lowest()[:2], 2 * n_texts > n_all), n_all


class TopicCountSearch:
    """Draws one sample from the documents, on which a model can then be fitted for each plan."""

    def __init__(self, plans: Sequence[FitPlan], batches: Iterable[Batch], n_docs: int) -> None:
        for plan in plans:  # before any document is read
            require_memory_for_topics(plan.settings.n_topics, plan.settings.max_words)
        self._sample, self.n_documents = draw_sample(batches, n_docs, plans[0].settings.seed)
        self.n_sampled = n = self._sample.counts.n_docs
        if n < _FEWEST_DOCUMENTS:
            raise InputError(f"{n} documents are too few to compare on. Give {_FEWEST_DOCUMENTS}.")
        self.n_held_out = min(round(_HELD_OUT * n), _MOST_HELD_OUT)

    def measure(
        self, plan: FitPlan, threads: int, progress: Callable[[FitPass], object] = lambda done: None
    ) -> tuple[Quality, Learner]:
        """Fits a new learner to the sample, by the algorithm that all the documents would get.

        The vocabulary does not depend on K, so the perplexities of different plans are comparable.
        """
        sample, learner = self._sample, Learner.create(plan.settings)
        learner.threads = threads
        held_out, train = np.split(np.arange(self.n_sampled), [self.n_held_out])
        words, counts = sample.counts.taken(train).compacted()
        documents = Batch(sample.words[words], counts, sample.from_text)
        fit = BatchFit.of_documents(learner, documents, plan, len(train) / self.n_documents)
        for done in fit.passes():
            progress(done)
        fit.finish()

        model = learner.model()
        known = sample.counts.renumbered(model._scorer.columns.find(sample.words))
        test = known.taken(held_out)
        found = evaluation.evaluate_counts(model, [(test, test)])
        together = evaluation.Cooccurrence(evaluation.top_words(model.beta), len(model.words))
        for piece in known.pieces(_PIECE_DOCS):  # pairs meet too seldom in the held-out ones alone
            together.add(piece.without_empty())
        npmi, n_unused = float(together.npmi().mean()), int(learner.topic_info.unused.sum())
        figures = found.perplexity, npmi, found.diversity, n_unused, found.duplicates
        return Quality(plan.settings.n_topics, *figures), learner
