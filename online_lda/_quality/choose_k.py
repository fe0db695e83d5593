"""Fits models with different numbers of topics to one sample, and measures each."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from online_lda._arrays import Doubles
from online_lda._batch.batch_fit import BatchFit, FitPass
from online_lda._batch.plan import FitPlan
from online_lda._corpus.batches import Batch
from online_lda._corpus.counts import Counts
from online_lda._errors import InputError
from online_lda._inference.count_forms import form_for, require_ram_for_form
from online_lda._inference.top_words import TOP_WORDS
from online_lda._learning.learner import Learner
from online_lda._quality import evaluation
from online_lda._text.words import Words, WordTable

_HELD_OUT_FRACTION = 0.1  # of the sample; more steadies the perplexity, but leaves less to fit
_MOST_HELD_OUT = 5000  # documents
_FEWEST_DOCUMENTS = 50
_PIECE_DOCS = 1024  # co-occurrences are counted this many documents at a time, to bound RAM


class Quality(NamedTuple):
    """The measures of one model. Perplexity is on the held-out documents, and NPMI on them all."""

    n_topics: int
    perplexity: float
    npmi: float
    diversity: float
    unused: int
    duplicates: int


def draw_sample(batches: Iterable[Batch], n_docs: int, seed: int) -> tuple[Batch, int]:
    """Draw a uniform sample in random order, and return it with the total number of documents.

    Each document draws a random number, and the `n_docs` lowest are kept. Discarding the others
    along the way keeps RAM in proportion to the sample.
    """
    rng, table = np.random.default_rng(seed), WordTable()
    parts, draws = list[Counts](), [np.zeros(0)]
    n_all = n_texts = 0

    def keep_lowest() -> tuple[Words, Counts, Doubles]:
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
            words, counts, numbers = keep_lowest()
            table, draws = WordTable(), [numbers]
            parts = [counts.renumbered(table.add(words))]
    words, counts, _ = keep_lowest()
    is_mostly_text = 2 * n_texts > n_all
    return Batch(words, counts, is_mostly_text), n_all


class TopicCountSearch:
    """Draws one sample of the documents, on which `measure` fits a model for each plan."""

    def __init__(self, plans: Sequence[FitPlan], batches: Iterable[Batch], n_docs: int) -> None:
        for plan in plans:  # before any document is read
            n_topics = plan.settings.most_topics
            form = form_for(plan.settings, n_topics)
            require_ram_for_form(form, n_topics, plan.settings.max_words)
        self._sample, self.n_documents = draw_sample(batches, n_docs, plans[0].settings.seed)
        self.n_sampled = n = self._sample.counts.n_docs
        if n < _FEWEST_DOCUMENTS:
            raise InputError(
                f"{n} documents are too few to compare on. Give at least {_FEWEST_DOCUMENTS}."
            )
        self.n_held_out = min(round(_HELD_OUT_FRACTION * n), _MOST_HELD_OUT)

    def measure(
        self, plan: FitPlan, threads: int, progress: Callable[[FitPass], object] = lambda done: None
    ) -> tuple[Quality, Learner]:
        """Fit a new learner to the sample, by the algorithm that the whole corpus would get.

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
        measures = evaluation.evaluate_counts(model, [(test, test)])
        top = model._beta.all_top_columns(TOP_WORDS)
        cooccurrence = evaluation.Cooccurrence(top, len(model.words))
        # NPMI uses the whole sample, because word pairs are too rare in the held-out part alone.
        for piece in known.pieces(_PIECE_DOCS):
            cooccurrence.add(piece.without_empty())
        quality = Quality(
            n_topics=plan.settings.most_topics,
            perplexity=measures.perplexity,
            npmi=float(cooccurrence.npmi().mean()),
            diversity=measures.diversity,
            unused=int(learner.topic_info.unused.sum()),
            duplicates=measures.duplicates,
        )
        return quality, learner
