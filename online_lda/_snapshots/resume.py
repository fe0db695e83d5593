"""Saves and restores the "resume.*" tensors, from which training continues.

A snapshot has them for the words that readers may see, which is enough to go on from its topics.
Its memory file has them for every word, which makes that bit for bit. The counts of a word stand in
only one of the two.
"""

import dataclasses
from collections.abc import Callable
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from online_lda._adaptation.lineage import Event
from online_lda._adaptation.origins import BACKGROUND
from online_lda._adaptation.topic_info import TopicInfo
from online_lda._arrays import Floats, Ints
from online_lda._inference.count_forms import require_ram_for_form
from online_lda._inference.dense_counts import DenseCounts
from online_lda._inference.sparse_counts import SparseCounts
from online_lda._inference.topic_counts import TopicCounts
from online_lda._inference.word_lists import WordLists
from online_lda._input.progress import Progress
from online_lda._learning.common_words import WordUse
from online_lda._learning.history import ShareHistory
from online_lda._learning.learner import Learner
from online_lda._settings import Settings
from online_lda._snapshots.container import Require, Tensors, to_json
from online_lda._snapshots.count_tensors import count_tensors, read_counts
from online_lda._text.phrases.counter import PhraseCounter
from online_lda._text.vocabulary import Candidates, Vocabulary
from online_lda._text.words import Words


class _State(msgspec.Struct, frozen=True, omit_defaults=True):
    """The JSON in the tensor "resume.state". Its floats survive the round trip exactly."""

    documents_stepped: int
    eta: float
    slot_words: list[str]
    fixed_vocabulary: bool
    frequency_unit: float
    frequency_of_all: float
    batches: int
    documents_repeated: int = 0
    # A snapshot has one of these two. Without `mean_length`, it is derived from `tokens_stepped`.
    mean_length: float = 0.0
    tokens_stepped: float = 0.0
    watched_words: dict[str, WordUse] = {}
    has_phrases: bool = False  # whether the tensors "resume.phrases.*" exist
    # None in a snapshot from before rare words were withheld. That one also lacks "resume.rare" and
    # "resume.phrases.documents".
    distinct_documents: int | None = None
    blank_slots: list[int] = []
    # If these are missing, the topics are those of the settings, with ids from 0 and no roles.
    ids: list[int] = []
    roles: list[int] = []
    n_ids: int = 0
    has_lists: bool = False  # whether the counts are lists, and "resume.spread" exists


class Selection(NamedTuple):
    """Some or all of the words that a learner holds."""

    slots: Ints  # in rising order
    candidates: Candidates
    phrases: PhraseCounter


def public_tensors(learner: Learner) -> Tensors:
    """The tensors for a snapshot, which name no word that its model and its header do not."""
    slots, no_candidates = _public_slots(learner), (Words.of([]), np.zeros(0))
    selection = Selection(slots, no_candidates, learner.published_phrases())
    stored = learner.topics.stored
    if len(slots) == len(learner.vocabulary.words) and isinstance(stored, np.ndarray):
        return _tensors(learner, selection, stored[: len(slots)])  # which saves a copy
    return _tensors(learner, selection, learner.topics.rows(slots))


def private_tensors(learner: Learner) -> Tensors:
    """The tensors for a memory file. They have only the counts that `public_tensors` lacks."""
    slots = np.arange(len(learner.vocabulary.words))
    withheld = np.delete(slots, _public_slots(learner))
    selection = Selection(slots, learner.vocabulary.candidates(), learner.phrases)
    tensors = _tensors(learner, selection, learner.topics.rows(withheld))
    return {**tensors, "resume.withheld": withheld}


def restore_learner(
    require: Require,
    settings: Settings,
    history: ShareHistory,
    *,
    model_id: str,
    updates: int,
    progress: Progress,
    lineage: list[Event],
) -> Learner:
    """Rebuild the learner from copies of the tensors. Raises `ValueError` if they conflict."""
    learner = _restore(require, settings, history, partial(_fill, require))
    learner.model_id, learner.updates, learner.progress = model_id, updates, progress
    learner.lineage, ids = lineage, learner.topic_info.ids
    if learner.topic_info.n_ids != history.shares.shape[1]:
        raise ValueError("its topics are not those of its history")
    history.shares, history.squares = history.shares.take(ids, 1), history.squares.take(ids, 1)
    return learner


def with_private_words(require: Require, learner: Learner) -> Learner:
    """Join a memory file's tensors to the counts of a learner from its snapshot, in a new learner.

    Raises `ValueError` if they conflict.
    """

    def fill(topics: TopicCounts) -> None:
        slots = np.arange(topics.n_rows)
        is_withheld = np.isin(slots, require("resume.withheld", np.int64, None))
        n_public = len(learner.vocabulary.words)
        if is_withheld.sum() + n_public != len(slots):
            raise ValueError("its words are not those of its snapshot")
        _fill(require, topics, slots[is_withheld])
        topics.load_rows(slots[~is_withheld], learner.topics.rows(np.arange(n_public)))

    return _restore(require, learner.settings, learner.history, fill)


def with_only(selection: Selection, learner: Learner) -> Learner:
    """A new learner that has the topics of this one, over only some of its words."""
    tensors = _tensors(learner, selection, learner.topics.rows(selection.slots))

    def require(name: str, *_: object) -> NDArray[Any]:
        return tensors[name]

    return _restore(require, learner.settings, learner.history, partial(_fill, require))


def _fill(require: Require, topics: TopicCounts, slots: Ints | None = None) -> None:
    """Load "resume.counts" into these rows, or into all."""
    slots = np.arange(topics.n_rows) if slots is None else slots
    shape, has_lists = (len(slots), len(topics.totals)), isinstance(topics, SparseCounts)
    topics.load_rows(slots, read_counts(require, "resume.counts", *shape, has_lists))


def _public_slots(learner: Learner) -> Ints:
    common = learner.vocabulary.find(Words.of(each.word for each in learner.dropped_words()))
    return np.sort(np.append(learner.vocabulary.published_slots(), common))


def _tensors(learner: Learner, selection: Selection, counts: Floats | WordLists) -> Tensors:
    """The state as if the learner had only the selected words, in consecutive slots."""
    vocabulary, topics, slots = learner.vocabulary, learner.topics, selection.slots
    new_slots = np.full(len(vocabulary.words) + 1, -1)  # the last is for the slot -1
    new_slots[slots] = np.arange(len(slots))
    left_out = topics.stored_sums(np.flatnonzero(new_slots[:-1] < 0))
    topic_info = dataclasses.replace(
        learner.topic_info, first_words=new_slots[learner.topic_info.first_words]
    )
    words = vocabulary.words
    if len(slots) < len(words):
        words = [words[slot] for slot in slots.tolist()]
    watched = learner.common_words.watched
    is_selected = new_slots[vocabulary.find(Words.of(watched))] >= 0
    phrases = selection.phrases.tensors() if selection.phrases.seen[0] else {}
    state = _State(
        documents_stepped=learner.documents_stepped,
        documents_repeated=learner.documents_repeated,
        mean_length=learner.mean_length,
        eta=learner.eta,
        slot_words=words,
        fixed_vocabulary=vocabulary.fixed,
        frequency_unit=vocabulary.unit,
        frequency_of_all=vocabulary.documents,
        batches=vocabulary.batches,
        watched_words=dict(compress(watched.items(), is_selected)),
        has_phrases=bool(phrases),
        distinct_documents=vocabulary.distinct_documents,
        blank_slots=vocabulary.blank,
        ids=topic_info.ids.tolist(),
        roles=topic_info.roles.tolist(),
        n_ids=topic_info.n_ids,
        has_lists=isinstance(topics, SparseCounts),
    )
    candidates, candidate_frequency = selection.candidates
    tensors: Tensors = {
        "state": np.frombuffer(to_json(state), np.uint8),
        **count_tensors("counts", counts),
        **({"spread": topics.spread} if state.has_lists else {}),
        "totals": np.where(left_out > 0, np.maximum(topics.totals - left_out, 0), topics.totals),
        "scales": topics.scales,
        "start_weights": topics.start_weights,
        "alpha": learner.alpha,
        "frequency": vocabulary.frequency[slots],
        "muted": vocabulary.muted[slots],
        "rare": vocabulary.rare[slots],
        "candidates": candidates.pack(),
        "candidate_frequency": candidate_frequency,
        # The file format stores the fields of `TopicInfo` under "lives".
        **{f"lives.{name}": array for name, array in _arrays(topic_info).items()},
        "lives.highest_generations": topic_info.highest_generations,
        **{f"phrases.{name}": tensor for name, tensor in phrases.items()},
    }
    return {f"resume.{name}": tensor for name, tensor in tensors.items()}


def _restore(
    require: Require, settings: Settings, history: ShareHistory, fill: Callable[[TopicCounts], None]
) -> Learner:
    """Rebuild a learner. `fill` loads the rows of its counts."""

    def tensor(name: str, dtype: type, *shape: int | None) -> NDArray[Any]:
        return require(f"resume.{name}", dtype, *shape)

    def by_topic(name: str) -> NDArray[Any]:
        return tensor(name, np.float64, n_topics).copy()

    state = msgspec.json.decode(tensor("state", np.uint8, None).data, type=_State)
    n_topics = len(state.ids) or settings.initial_n_topics
    used = len(state.slot_words)
    n_slots = used if state.fixed_vocabulary else max(used, settings.max_words)
    form = SparseCounts if state.has_lists else DenseCounts
    require_ram_for_form(form, n_topics, n_slots)

    topics = form.empty(n_slots, n_topics)
    topics.n_rows, topics.start_weights = used, by_topic("start_weights")
    topics.totals, topics.scales = by_topic("totals"), by_topic("scales")
    if state.has_lists:
        topics.spread = by_topic("spread")
    fill(topics)
    topic_info = _restore_topic_info(tensor, state, settings, n_topics)
    if np.any((topic_info.first_words < -1) | (topic_info.first_words >= used)):
        raise ValueError("its topics' first words are not among its words")

    learner = Learner(
        settings,
        _restore_vocabulary(tensor, state, n_slots),
        topics,
        by_topic("alpha"),
        state.eta,
        topic_info,
        history,
        documents_stepped=state.documents_stepped,
        documents_repeated=state.documents_repeated,
        mean_length=state.mean_length or state.tokens_stepped / max(state.documents_stepped, 1),
    )
    learner.common_words.watched = state.watched_words
    if state.has_phrases:
        learner.phrases = _restore_phrases(tensor, state)
    learner.start_remembering()
    return learner


def _restore_vocabulary(tensor: Require, state: _State, n_slots: int) -> Vocabulary:
    used = len(state.slot_words)
    candidates = Words.unpack(tensor("candidates", np.uint8, None).tobytes())
    names = [*state.slot_words, *candidates.strings()]
    if len(set(names)) < len(names):
        raise ValueError("it has a word twice")
    if not all(0 <= slot < used for slot in state.blank_slots):
        raise ValueError("its blank columns are not among its words")
    spare = (0, n_slots - used)
    vocabulary = Vocabulary(
        words=state.slot_words,
        frequency=np.pad(tensor("frequency", np.float64, used), spare),
        muted=np.pad(tensor("muted", np.bool_, used), spare),
        fixed=state.fixed_vocabulary,
        waiting=(candidates, tensor("candidate_frequency", np.float64, len(candidates))),
        unit=state.frequency_unit,
        documents=state.frequency_of_all,
        batches=state.batches,
        blank=state.blank_slots,
    )
    if state.distinct_documents is None:
        vocabulary.estimate_rare()
    else:
        vocabulary.distinct_documents = state.distinct_documents
        vocabulary.rare[:used] = tensor("rare", np.bool_, used)
    return vocabulary


def _restore_phrases(tensor: Require, state: _State) -> PhraseCounter:
    spelled = tensor("phrases.spelled", np.uint32, None)
    has_documents = state.distinct_documents is not None
    return PhraseCounter.restore(
        tensor("phrases.used", np.uint8, None),
        tensor("phrases.items", np.uint32, 2, None),
        spelled,
        tensor("phrases.votes", np.uint32, len(spelled), 3),
        tensor("phrases.spellings", np.uint8, None),
        tensor("phrases.seen", np.int64, 3 if has_documents else 2),
        tensor("phrases.documents", np.uint32, len(spelled)) if has_documents else None,
    )


def _restore_topic_info(
    tensor: Require, state: _State, settings: Settings, n_topics: int
) -> TopicInfo:
    info = TopicInfo.new(n_topics)
    for name, array in _arrays(info).items():
        array[:] = tensor(f"lives.{name}", array.dtype.type, *array.shape)
    info.highest_generations = tensor("lives.highest_generations", np.int64, None).copy()
    if state.ids:
        info.ids, info.roles, info.n_ids = np.array(state.ids), np.array(state.roles), state.n_ids
    are_ids = np.all(np.diff(info.ids, prepend=-1, append=info.n_ids) > 0)
    are_roles = np.all((info.roles >= BACKGROUND) & (info.roles < len(settings.seed_words)))
    is_whole = len(info.roles) == n_topics and info.n_ids <= len(info.highest_generations)
    if not (are_ids and are_roles and is_whole):
        raise ValueError("its topics' ids or roles are out of order")
    return info


def _arrays(topic_info: TopicInfo) -> dict[str, NDArray[Any]]:
    names = "generations", "born", "ages", "shares", "first_words", "first_beta"
    return {name: getattr(topic_info, name) for name in names}
