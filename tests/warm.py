"""Importing this loads the kernels, and fills their cache if need be."""

import online_lda
import online_lda_workers.cli
import online_lda_workers.score.job
import online_lda_workers.train.job  # noqa: F401
from tests.corpus import planted_texts

_texts = planted_texts(2100)
online_lda.evaluate(online_lda.OnlineLDA(2).fit(_texts).refine().model, _texts)
