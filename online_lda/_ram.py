"""Refuses, before it starts, a job that needs more RAM than the machine has."""

import psutil

from online_lda._errors import SettingError

# Peak RAM, in (K, V) float32 tables: the counts, plus beta or the candidate topics of a trial.
_COPIES_OF_TOPICS = 5


def require_ram(n_bytes: float, what: str, remedy: str) -> None:
    """Raise `SettingError` if `n_bytes` exceeds the RAM. `what` is a plural noun phrase."""
    if n_bytes > (total := psutil.virtual_memory().total):
        raise SettingError(
            f"{what} need about {n_bytes / 2**30:,.1f} GiB, and this machine has "
            f"{total / 2**30:,.1f} GiB. {remedy}."
        )


def require_ram_for_topics(n_topics: int, n_words: int) -> None:
    what = f"{n_topics:,} topics of {n_words:,} words"
    require_ram(_COPIES_OF_TOPICS * 4 * n_topics * n_words, what, "Lower n_topics or max_words")
