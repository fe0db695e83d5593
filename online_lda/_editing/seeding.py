"""Gives a model that has already learned a topic for each new list of seed words."""

from dataclasses import replace

import numpy as np

from online_lda._adaptation import moves
from online_lda._adaptation.candidates import CandidateModel
from online_lda._adaptation.origins import DROPPED, FREE, is_named
from online_lda._arrays import Flags
from online_lda._corpus.counts import Counts
from online_lda._editing.draft import Draft
from online_lda._settings import Settings
from online_lda._text.rules.seed_words import Seeds, resolve_seeds

_FEWEST_DOCS = 3  # with a seed word. A topic of fewer would only repeat them.
# A topic is already the seeds' subject from this cosine with a topic that is fitted to their
# documents. One that mixes it equally with another subject reaches 0.7.
_ALREADY_ABOVE = 0.85
# A topic is about its seeds if documents that have one give it this fraction of its tokens.
_SEEDED_ABOVE = 0.2


def with_seeds(settings: Settings, seeds: Seeds) -> Settings:
    """Append the `seeds`. One whose label is there, in any letter case, takes that one's place."""
    settings.require_seedable()
    by_key = {label.casefold(): (label, words) for label, words in settings.seed_words.items()}
    given = {label.casefold(): (label, words) for label, words in seeds.items()}
    replaced = [n for n, (key, old) in enumerate(by_key.items()) if given.get(key, old) != old]
    joined = dict((by_key | given).values())
    resolve_seeds({label: words for label, words in joined.items() if words})  # checks the limits
    edited = replace(settings.edited, seeds=tuple(sorted({*settings.edited.seeds, *replaced})))
    return replace(settings, seed_words=joined, edited=edited)


def seed_topics(draft: Draft, labels: list[str], earlier: Seeds) -> None:
    """Find or make a topic for each of the fitter's seeds that has one of the `labels`."""
    sample, earlier_words = draft.fitter.documents(draft.training), list(earlier.values())
    for number, (label, words) in enumerate(draft.fitter.settings.seed_words.items()):
        if label not in labels:
            continue
        is_own = draft.model.roles == number
        if is_own.any():
            lost = [word for word in earlier_words[number] if word not in words]
            is_same_subject = len(lost) < len(earlier_words[number])
            if lost:
                draft.warnings.append(
                    f'"{label}" loses the seed words {", ".join(lost)}, since the new list '
                    "replaces the old."
                    + " So its topic loses that name, to another."
                    * (not is_same_subject)
                )
            if is_same_subject:
                continue
        draft.model.roles[is_own] = FREE
        draft.on_batch()
        _seed_topic(draft, number, label, sample)
    draft.fitter.guidance(draft.model).anchor(draft.model.topics)


def _seed_topic(draft: Draft, number: int, label: str, sample: Counts) -> None:
    before, topic = draft.model, draft.add_column()
    model, fitter = draft.model, draft.fitter
    model.roles[topic] = number
    has_seed = (
        sample.document_sums(np.isin(sample.rows, fitter.guidance(model).seeds_of(topic))) > 0
    )
    if (n_docs := int(has_seed.sum())) < _FEWEST_DOCS:
        draft.warnings.append(
            f'"{label}" is an empty topic for now: its seed words are in {n_docs} of the '
            f"{sample.n_docs:,} remembered documents that were read. It will learn from later "
            "ones. Check the spelling, and that they are not stop words."
        )
        return
    moves.give_birth(model, topic, sample.selected(has_seed), sample, fitter)
    similarity = before.topics.cosines(model.topics)[:, topic] * ~is_named(before.roles)
    twin = int(similarity.argmax())
    if similarity[twin] < _ALREADY_ABOVE or not _is_about(draft, before, twin, sample, has_seed):
        return
    draft.model = before
    if before.roles[twin] == DROPPED:  # its id is retired, so the subject comes back under another
        dropped, twin = twin, draft.add_column()
        draft.model.topics.set_column(twin, before.topics.column(dropped))
        draft.model.alpha[twin], draft.model.ages[twin] = (
            before.alpha[dropped],
            before.ages[dropped],
        )
        moves.remove(draft.model, dropped)
    draft.model.roles[twin] = number


def _is_about(
    draft: Draft, model: CandidateModel, topic: int, sample: Counts, has_seed: Flags
) -> bool:
    """A broad topic can resemble a rare seed's documents, and yet be mostly about other things."""
    tokens = draft.fitter.posterior(model, sample).doc_tokens[:, topic]
    return bool(tokens[has_seed].sum() >= _SEEDED_ABOVE * tokens.sum())
