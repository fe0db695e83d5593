"""Reads and writes a snapshot's memory file: all that a trainer needs and readers must not see.

That is the rare words and phrases, the document memory, the repeat counts and the open trial. A
learner that lacks the file resumes with the same topics, and starts those afresh.
"""

import dataclasses
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from online_lda._adaptation.candidates import CandidateModel
from online_lda._adaptation.document_memory import DocumentMemory, Remembered
from online_lda._adaptation.origins import unchanged
from online_lda._adaptation.repeats import RepeatLimiter
from online_lda._adaptation.trial_scheduler import OpenTrial, Proposal, Timing, TrialScheduler
from online_lda._errors import DamagedSnapshotError
from online_lda._inference.sparse_counts import SparseCounts
from online_lda._learning.learner import Learner
from online_lda._snapshots import container
from online_lda._snapshots.count_tensors import count_tensors, read_counts
from online_lda._snapshots.resume import private_tensors, with_private_words
from online_lda._snapshots.snapshot import Header


class _State(msgspec.Struct, frozen=True):
    """The JSON under the metadata key "state"."""

    clock: int
    refined_at: int
    timing: Timing
    is_changing: bool
    trial: tuple[Proposal, int] | None  # the open trial's proposal and starting position


def write_memory(path: Path, learner: Learner, header: Header) -> None:
    scheduler, trial = learner.scheduler, learner.scheduler.trial
    state = _State(
        learner.memory.clock,
        learner.refined_at,
        scheduler.timing,
        scheduler.is_changing,
        (trial.proposal, trial.since) if trial else None,
    )
    tensors = _with_prefix("documents", learner.memory.contents()._asdict())
    tensors |= _with_prefix("repeats", dataclasses.asdict(learner.limiter))
    tensors |= private_tensors(learner)
    if trial:
        champion, topics = trial.champion, trial.champion.topics
        arrays: container.Tensors = {
            **count_tensors("counts", topics.rows(np.arange(len(champion.keys)))),
            "spread": topics.spread,
            "by_topic": np.stack(
                [topics.totals, topics.scales, topics.start_weights, champion.alpha]
            ),
            "ages": champion.ages,
            "keys": champion.keys,
        }
        tensors |= _with_prefix("champion", arrays)
    metadata = {"of": _identity(learner, header), "state": container.to_json(state).decode()}
    container.write(path, tensors, metadata | {"format_version": "1"})


def restore_memory(path: Path, learner: Learner, header: Header) -> None:
    """Load the file into the learner. On `DamagedSnapshotError`, the learner is unchanged."""
    tensors, metadata = container.read(path)
    if metadata.get("of") != _identity(learner, header):
        raise DamagedSnapshotError(f"{path} belongs to another snapshot.")

    def tensor(name: str, dtype: type, *shape: int | None) -> NDArray[Any]:
        return container.required(tensors, path, name, dtype, *shape)

    try:
        state = msgspec.json.decode(metadata.get("state", ""), type=_State)
        # An older memory file has no words, since its snapshot has them all.
        whole = with_private_words(tensor, learner) if "resume.state" in tensors else learner
        memory = _read_document_memory(tensor, state.clock)
        limiter = RepeatLimiter()
        for name, array in dataclasses.asdict(limiter).items():
            getattr(limiter, name)[:] = tensor(f"repeats.{name}", array.dtype.type, *array.shape)
        scheduler = TrialScheduler(state.timing, is_changing=state.is_changing)
        if state.trial:
            proposal, since = state.trial
            scheduler.trial = OpenTrial(proposal, _read_champion(tensor, whole), since)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise DamagedSnapshotError(f"{path} is damaged: {error}.") from None
    learner.take_words_of(whole)
    learner.memory, learner.limiter, learner.scheduler = memory, limiter, scheduler
    learner.refined_at = state.refined_at


def _read_document_memory(tensor: container.Require, clock: int) -> DocumentMemory:
    positions = tensor("documents.positions", np.int64, None)
    starts = tensor("documents.starts", np.int64, len(positions) + 1)
    if starts[0] or np.any(np.diff(starts) < 0) or np.any(np.diff(positions, append=clock) <= 0):
        raise ValueError("its documents are out of order")
    keys = tensor("documents.keys", np.uint32, starts[-1])
    counts = tensor("documents.counts", np.float16, starts[-1])
    return DocumentMemory.of(Remembered(positions, starts, keys, counts), clock)


def _read_champion(tensor: container.Require, learner: Learner) -> CandidateModel:
    """Rebuild the open trial's champion, in a count table of the same shape as the learner's."""
    like, roles = learner.topics, learner.topic_info.roles.copy()
    keys, n_topics = tensor("champion.keys", np.uint32, None), like.stored.shape[1]
    if len(keys) > like.n_rows:
        raise ValueError("it has more words than its snapshot")
    topics, has_lists = like.emptied(), isinstance(like, SparseCounts)
    rows = read_counts(tensor, "champion.counts", len(keys), n_topics, has_lists)
    topics.load_rows(np.arange(len(keys)), rows)
    by_topic = tensor("champion.by_topic", np.float64, 4, n_topics)
    topics.totals, topics.scales, topics.start_weights, alpha = by_topic
    topics.n_rows = len(keys)
    if has_lists:
        topics.spread = tensor("champion.spread", np.float64, n_topics)
    ages = tensor("champion.ages", np.int64, n_topics)
    return CandidateModel(topics, alpha, ages, keys, roles, unchanged(n_topics))


def _with_prefix(prefix: str, arrays: container.Tensors) -> dict[str, NDArray[Any]]:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def _identity(learner: Learner, header: Header) -> str:
    """A string that ties a memory file to its own snapshot."""
    return f"{learner.model_id} {header.snapshot} {header.created.isoformat()}"
