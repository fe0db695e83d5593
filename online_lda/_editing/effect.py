"""Measures an edit on held-out documents.

A model has learned the documents that it remembers, and would predict them too well. So the topics
from before and after the edit are both counted again, from the other documents alone.
"""

from dataclasses import replace
from math import exp
from typing import Any

import numpy as np

from online_lda._adaptation.candidates import CandidateFitter, CandidateModel, HeldOut
from online_lda._adaptation.origins import DROPPED
from online_lda._editing.draft import Draft
from online_lda._inference.completion import completion_log_likelihoods
from online_lda._learning.learner import Learner

_MOST_ENTRIES = 2_000_000  # that the topics are counted from, which bounds the time


def held_out_effect(before: Learner, draft: Draft) -> dict[str, Any] | None:
    """The perplexities by document completion, or None if too few documents are remembered."""
    if not (draft.has_documents and len(draft.held_out)):
        return None
    old = _published(before.as_candidate(), before.fitter(), draft)
    new = _published(draft.model, draft.fitter, draft)
    test = draft.fitter.documents(draft.held_out)
    is_known = old.topics.word_totals(test.rows) + new.topics.word_totals(test.rows) > 0
    held_out = HeldOut.of(test.with_counts(test.counts * is_known).without_empty())
    if not (n_tokens := held_out.hidden.n_tokens):
        return None

    def perplexity(model: CandidateModel) -> float:
        beta, shown, hidden = draft.fitter.beta(model), held_out.shown, held_out.hidden
        return exp(-completion_log_likelihoods(beta, model.alpha, shown, hidden).sum() / n_tokens)

    return {
        "documents": held_out.whole.n_docs,
        "old_perplexity": perplexity(old),
        "perplexity": perplexity(new),
    }


def _published(model: CandidateModel, fitter: CandidateFitter, draft: Draft) -> CandidateModel:
    """The topics that readers would get, with only the training documents' counts."""
    positions = draft.training[-int(_MOST_ENTRIES / fitter.memory.mean_entries + 1) :]
    counted = replace(model, topics=model.topics.emptied())
    counted.topics.n_rows = model.topics.n_rows
    for batch in draft.batches(positions):
        fitter.add_counts(counted.topics, model, batch, len(positions))
    counted.take(np.flatnonzero(model.roles != DROPPED))
    return counted
