"""`choose_k`: compares numbers of topics."""

from collections.abc import Iterable
from typing import Any

from online_lda._batch.plan import FitPlan
from online_lda._corpus.archive import read_batches
from online_lda._corpus.batches import Batch
from online_lda._corpus.matrix import Documents, Matrix, is_matrix
from online_lda._errors import SettingError
from online_lda._input.iterables import warn_of_rejected
from online_lda._input.progress import DocumentCounts
from online_lda._quality.choose_k import TopicCountSearch
from online_lda._settings import DEFAULTS, SAMPLE_DOCS, TOPIC_COUNTS, check_number
from online_lda._text.stop_words import StopWords, resolve_stop_words
from online_lda._text.words import Words


def choose_k(
    docs: Documents,
    n_topics: Iterable[int] = TOPIC_COUNTS,
    *,
    sample: int = SAMPLE_DOCS,
    stop_words: StopWords = DEFAULTS["stop_words"],
    max_words: int = DEFAULTS["max_words"],
    seed: int = DEFAULTS["seed"],
    threads: int = 1,
    words: Iterable[str] | None = None,
) -> list[dict[str, Any]]:
    """Fit a model for each number of topics to one sample of `docs`, like `choose-k`."""
    listed = n_topics if isinstance(n_topics, Iterable) else ()
    if not (numbers := sorted({check_number("n_topics", k) for k in listed})):
        raise SettingError("n_topics must list the numbers to try, such as [10, 20, 50].")
    sample, threads = check_number("sample", sample), check_number("threads", threads)
    given = {"stop_words": resolve_stop_words(stop_words), "max_words": max_words, "seed": seed}
    plans = [FitPlan.create(given | {"n_topics": k}) for k in numbers]
    batches: Iterable[Batch]
    if is_matrix(docs, words):
        matrix = Matrix.of(docs)
        rejected = matrix.rejected
        batches = [Batch(Words.of(matrix.names(words)), matrix.whole(), from_text=False)]
    else:
        rejected = {}
        batches = read_batches(docs, plans[0].settings.stop_words, rejected, DocumentCounts())
    search = TopicCountSearch(plans, batches, sample)
    warn_of_rejected(rejected, stacklevel=2)
    return [search.measure(plan, threads)[0]._asdict() for plan in plans]
