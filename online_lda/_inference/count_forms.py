"""Chooses between the two forms of the counts, and converts one to the other."""

import numpy as np

from online_lda._inference.dense_counts import DenseCounts
from online_lda._inference.sparse_counts import SparseCounts
from online_lda._inference.topic_counts import TopicCounts
from online_lda._ram import require_ram_for_lists, require_ram_for_topics
from online_lda._settings import DEFAULTS, Settings

# With fewer topics a dense table is at most about twice as slow, and predicts 2 to 3% better.
SPARSE_FROM = 800


def form_for(settings: Settings, n_topics: int) -> type[TopicCounts]:
    """The other algorithms, seeded topics and a learned number of topics need a dense table.

    So does a model of format 1, which the release that made it can then still resume.
    """
    needs_table = settings.learns_n_topics or settings.seed_words or settings.background
    is_plain = settings.algorithm == DEFAULTS["algorithm"] and settings.text_version > 1
    return SparseCounts if is_plain and n_topics >= SPARSE_FROM and not needs_table else DenseCounts


def converted(topics: TopicCounts, form: type[TopicCounts]) -> TopicCounts:
    """The same counts in this form, or `topics` itself if they have it.

    Raises `SettingError` if they could outgrow the RAM.
    """
    if isinstance(topics, form):
        return topics
    require_ram_for_form(form, len(topics.totals), topics.n_rows)
    new, slots = form.empty(*topics.stored.shape), np.arange(topics.n_rows)
    new.n_rows, new.start_weights[:] = topics.n_rows, 0
    counts = topics.counts(slots)
    # A muted word, or an empty slot, gets none of the spread.
    in_use = np.asarray(counts.any(axis=1))
    np.add(counts, topics.floors(0, int(in_use.sum())), counts, where=in_use[:, None])
    new.replace(np.arange(len(topics.totals)), slots, counts)
    return new


def empty_counts(settings: Settings, n_slots: int, n_topics: int) -> TopicCounts:
    """Counts for a new model. Raises `SettingError` if they could outgrow the RAM."""
    form = form_for(settings, n_topics)
    require_ram_for_form(form, max(settings.most_topics, n_topics), n_slots)
    return form.empty(n_slots, n_topics)


def require_ram_for_form(form: type[TopicCounts], n_topics: int, n_slots: int) -> None:
    (require_ram_for_lists if form is SparseCounts else require_ram_for_topics)(n_topics, n_slots)
