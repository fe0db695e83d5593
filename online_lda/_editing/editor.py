"""Makes an edit, for the library, the command and the trainer. See docs/guides/steering.md."""

from collections.abc import Callable
from copy import copy, deepcopy
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np

from online_lda._adaptation import moves
from online_lda._adaptation.candidates import Winner
from online_lda._adaptation.generations import Reason
from online_lda._adaptation.origins import DROPPED, FREE, NO_TOPIC, is_named
from online_lda._editing import chosen_moves
from online_lda._editing.changes import describe_changes
from online_lda._editing.draft import Draft
from online_lda._editing.edit import Edit
from online_lda._editing.effect import held_out_effect
from online_lda._editing.new_size import change_size
from online_lda._editing.seeding import seed_topics, with_seeds
from online_lda._errors import NotReadyError, SettingError
from online_lda._inference.count_forms import converted
from online_lda._inference.dense_counts import DenseCounts
from online_lda._learning.learner import Learner
from online_lda._learning.refinement import install_refined, remembers_enough
from online_lda._ram import require_ram_for_topics
from online_lda._settings import AUTO, Settings
from online_lda._snapshots.forget import remove_names

Report = dict[str, Any]  # `OnlineLDA.edit` describes it
_HIDDEN_GROWTH = 1.5  # a resize warns if it multiplies the dropped topics' share by more


class Edited(NamedTuple):
    learner: Learner
    report: Report

    def replace_state_of(self, original: Learner) -> None:
        """Make the edit take effect in the learner that it was made from."""
        for each in fields(Learner):
            setattr(original, each.name, getattr(self.learner, each.name))


def edited(
    original: Learner, edit: Edit, now: float, on_batch: Callable[[], None] = lambda: None
) -> Edited:
    """Make the edit in a copy of the learner. Raises `LDAError` if it cannot be made.

    `now` dates the lineage. `on_batch` is called often, and may raise to abandon the edit.
    """
    _check(original, edit)
    learner = _copied(original)
    if _needs_table(edit):
        learner.topics = converted(learner.topics, DenseCounts)
    found = remove_names(learner, edit.ban).found if edit.ban else []
    if not learner.n_words:
        raise SettingError("that would ban every word of the model.")
    # Later steps replace the parts of the learner, so this goes on describing the old topics.
    old = copy(learner)
    learner.settings = _new_settings(learner.settings, edit, learner.n_topics)
    draft = Draft.of(learner, on_batch)
    if old.settings.seed_words != original.settings.seed_words:
        draft.warnings.append(
            "a banned word was a seed word or a label, and is no longer. A topic that has no seed "
            "word left loses its name."
        )
    _make_chosen_moves(draft, edit, old)
    if not draft.model.topics.totals[draft.model.roles != DROPPED].any():
        raise SettingError("that would leave only seeded topics that have learned nothing.")
    n_topics = edit.n_topics if isinstance(edit.n_topics, int) else draft.model.n_active
    if draft.model.n_active > old.n_topics:
        _check_size(original, draft.model.n_active)
    is_resized = n_topics != draft.model.n_active
    if is_resized:
        draft.require_documents("changing the number of topics")
        if not (makes_passes := _may_relearn(learner, draft)):
            draft.warnings.append(
                "only the topics that were split or merged have changed, since too few documents "
                "are remembered to refine the rest. They adjust as training goes on."
            )
        was_hidden = _dropped_share(draft)
        change_size(draft, n_topics, makes_passes)
        if (hidden := _dropped_share(draft)) > _HIDDEN_GROWTH * was_hidden:
            draft.warnings.append(
                f"dropped topics now take {hidden:.0%} of the tokens, which the others do not "
                "learn. To avoid that, resize a model before you drop its topics."
            )
    effect = held_out_effect(old, draft)
    moves_all_topics = is_resized or bool(edit.seed_words)
    _install(learner, draft, now, moves_all_topics)
    learner.choose_form()
    if not moves_all_topics:
        learner.kept_labels = _labels_to_keep(original, learner, edit)
    report = {
        "old_n_topics": old.n_topics,
        "n_topics": learner.n_topics,
        "learns_n_topics": learner.settings.learns_n_topics,
        "topics": describe_changes(old, learner, draft.model.origins),
        "banned": found,
        "held_out": effect,
        "warnings": draft.warnings,
    }
    return Edited(learner, report)


def _check(learner: Learner, edit: Edit) -> None:
    if not (learner.is_ready and learner.n_words):
        raise NotReadyError("the model is not ready: it has no topics to edit yet.")
    edit.check(learner.topic_info.active, learner.settings)
    if isinstance(edit.n_topics, int) and edit.n_topics > learner.n_topics:
        _check_size(learner, edit.n_topics)
    n_columns = len(learner.alpha) + len(edit.split) + len(edit.seed_words)
    if _needs_table(edit):
        require_ram_for_topics(n_columns, len(learner.topics.stored))


def _needs_table(edit: Edit) -> bool:
    """Whether the edit needs the counts as a dense table. The others work on lists too."""
    return bool(edit.split or edit.seed_words or edit.n_topics is not None)


def _check_size(learner: Learner, n_topics: int) -> None:
    settings = learner.settings
    if settings.n_topics == AUTO and n_topics > settings.max_topics:
        raise SettingError(
            f"that would make {n_topics:,} topics, and max_topics is {settings.max_topics:,}. "
            "Raise it first, with `online-lda train --max-topics`."
        )
    n_dropped = len(learner.alpha) - learner.n_topics
    require_ram_for_topics(n_topics + n_dropped, len(learner.topics.stored))


def _may_relearn(learner: Learner, draft: Draft) -> bool:
    """Whether all topics can be learned again from the remembered documents, with little loss.

    A batch fit has stepped through its archive many times, but remembers each document once.
    """
    n_learned = learner.progress.n_rows
    return remembers_enough(learner) or 0 < n_learned <= 2 * len(draft.positions)


def _dropped_share(draft: Draft) -> float:
    return float(draft.model.topics.masses()[draft.model.roles == DROPPED].sum())


def _copied(learner: Learner) -> Learner:
    """A copy of all that an edit changes in place. The input positions stay shared."""
    return replace(
        learner,
        topics=learner.topics.copy(),
        topic_info=deepcopy(learner.topic_info),
        history=copy(learner.history),
        memory=copy(learner.memory),
        scheduler=deepcopy(replace(learner.scheduler, trial=None)),
    )


def _new_settings(settings: Settings, edit: Edit, n_topics: int) -> Settings:
    if edit.n_topics is not None:
        is_switched = (edit.n_topics == AUTO) != (settings.n_topics == AUTO)
        settings = replace(settings, edited=replace(settings.edited, is_switched=is_switched))
    if edit.n_topics == AUTO:
        settings = replace(settings, max_topics=max(settings.max_topics, n_topics))
    return with_seeds(settings, edit.seed_words) if edit.seed_words else settings


def _make_chosen_moves(draft: Draft, edit: Edit, old: Learner) -> None:
    info = old.topic_info
    column = {topic: k for k, topic in enumerate(info.ids.tolist())}
    for topic in edit.split:
        draft.require_documents("a split")
        chosen_moves.split(draft, column[topic], topic)
    for group in edit.merge:
        chosen_moves.merge(draft, [column[topic] for topic in group], info.shares)
    draft.model.roles[[column[topic] for topic in edit.drop]] = DROPPED
    if edit.seed_words:
        draft.require_documents("seeding a topic")
        seed_topics(draft, list(edit.seed_words), old.settings.seed_words)
    if edit.merge or len(draft.model.alpha) > len(info.ids):
        moves.close_gaps(draft.model, draft.fitter)


def _install(learner: Learner, draft: Draft, now: float, moves_all_topics: bool) -> None:
    model, old_roles, n_before = draft.model, learner.topic_info.roles, learner.n_topics
    if moves_all_topics:
        similarity = learner.topics.cosines(model.topics)
        reworded = {
            topic: Reason.MOVED
            for topic, (k, parts, _) in enumerate(model.origins)
            if parts == {k: 1.0}
            and similarity[k, topic] < moves.SAME_ABOVE
            and not (is_named(model.roles)[topic] or model.roles[topic] == DROPPED)
        }
        install_refined(learner, Winner(model, reworded, is_edit=True), now)
    else:
        learner.install(Winner(model, is_edit=True), now)
    # Drift ends a role. It is measured from the words that the person saw, and not earlier ones.
    for topic, (k, parts, _) in enumerate(model.origins):
        is_touched = k != NO_TOPIC and (parts != {k: 1.0} or model.roles[topic] != old_roles[k])
        if is_touched and model.roles[topic] != FREE:
            learner.topic_info.first_beta[topic] = 0
    if learner.n_topics != n_before and not learner.settings.learns_n_topics:
        edits = learner.settings.edited
        edits = replace(edits, n_topics=tuple(sorted({*edits.n_topics, learner.n_topics})))
        learner.settings = replace(learner.settings, edited=edits)


def _labels_to_keep(original: Learner, learner: Learner, edit: Edit) -> dict[int, str]:
    """The untouched topics' default labels that would change, as each depends on all topics."""
    if edit.ban:
        return {}
    before, after = original.model().labels, learner.model().labels
    untouched = np.setdiff1d(np.flatnonzero(original.topic_info.active), edit.topics).tolist()
    return {topic: before[topic] for topic in untouched if before[topic] != after[topic]}
