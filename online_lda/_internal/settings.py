"""The learner's settings and their defaults. This module does not import numba."""

from online_lda._batch.plan import BATCH_ALGORITHMS, FitPlan
from online_lda._settings import (
    ALGORITHMS,
    AUTO,
    DEFAULTS,
    MIN_WEIGHT,
    SAMPLE_DOCS,
    TOPIC_COUNTS,
    Settings,
)

__all__ = [
    "ALGORITHMS",
    "AUTO",
    "BATCH_ALGORITHMS",
    "DEFAULTS",
    "MIN_WEIGHT",
    "SAMPLE_DOCS",
    "TOPIC_COUNTS",
    "FitPlan",
    "Settings",
]
