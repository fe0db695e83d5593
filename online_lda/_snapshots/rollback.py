"""Makes an earlier snapshot the newest again."""

import sys
from contextlib import suppress

from online_lda._arrays import Ints
from online_lda._errors import DamagedSnapshotError, SnapshotError
from online_lda._snapshots.snapshot import Header
from online_lda._snapshots.stores.retention import Retention
from online_lda._snapshots.stores.store import SnapshotStore
from online_lda._snapshots.stores.writer import WriterOptions


def roll_back(store: SnapshotStore, number: int, replay: bool) -> Header:
    """Publish snapshot `number` again, under a new number.

    With `replay`, the input positions go back too. Without it, they stay those of the newest.
    """
    store.retained()  # a wrong path fails here, and is not made into a folder
    with store.writing(WriterOptions(Retention(last=sys.maxsize))) as writer:
        earlier, newest = store.read_numbered(number), store.read_newest()
        learner = store.resume(earlier.continued_as(newest.is_compact))  # as its readers expect
        if not replay:
            if newest.model_id != learner.model_id:
                raise SnapshotError(
                    f"snapshot {number} is of another model than the newest, so it can only go on "
                    "from its own place in the input. Pass --replay."
                )
            learner.progress = newest.header.progress
        learner.topic_info.highest_generations = _highest_generations(store, learner.model_id)
        learner.last_request = newest.header.last_request  # so that it is not made again
        stand_in = newest.header.stand_in if newest.model_id == learner.model_id else None
        return writer.publish(learner, stand_in).header


def _highest_generations(store: SnapshotStore, model_id: str) -> Ints:
    """(K,) the highest generation that each topic has had, from the newest undamaged snapshot.

    A rolled-back model counts on from these, so that no generation gets a second meaning.
    """
    for name in reversed(store.retained().values()):
        with suppress(DamagedSnapshotError):
            if (snapshot := store.read_retained(name)).model_id == model_id:
                return snapshot.learner().topic_info.highest_generations
    raise SnapshotError(f"the snapshots in {store.location} have changed meanwhile.")
