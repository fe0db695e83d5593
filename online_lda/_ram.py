"""Refuses a job that the machine cannot hold, before it starts."""

import psutil

from online_lda._errors import SettingError

_COPIES_OF_TOPICS = 5  # the counts, and beside them beta or the candidates of a trial


def require_memory(n_bytes: float, what: str, remedy: str) -> None:
    if n_bytes > (present := psutil.virtual_memory().total):
        raise SettingError(
            f"{what} need about {n_bytes / 2**30:,.1f} GiB, and this machine has "
            f"{present / 2**30:,.1f} GiB. {remedy}."
        )


def require_memory_for_topics(n_topics: int, n_words: int) -> None:
    what = f"{n_topics:,} topics of {n_words:,} words"
    require_memory(_COPIES_OF_TOPICS * 4 * n_topics * n_words, what, "Lower n_topics or max_words")
