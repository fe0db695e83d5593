"""Makes an earlier snapshot the newest again."""

import os
from contextlib import suppress

from online_lda._arrays import Ints
from online_lda._errors import DamagedSnapshotError, SnapshotError
from online_lda._snapshots import store
from online_lda._snapshots.snapshot import Header, Snapshot


def roll_back(location: str | os.PathLike[str], number: int, replay: bool) -> Header:
    """Unless it is to `replay` what came after that snapshot, the stream goes on where it is."""
    files = store.retained(location)  # a wrong path fails here, and is not made into a folder
    with store.writing(location, keep=len(files) + 1) as folder:
        learner = store.resumed(store.read_numbered(location, number))
        newest = store.read_newest(location)
        if not replay:
            if newest.model_id != learner.model_id:
                raise SnapshotError(
                    f"snapshot {number} is of another model than the newest, so it can only go on "
                    "from its own place in the input. Pass --replay."
                )
            learner.progress = newest.header.progress
        learner.lives.highest_generations = _highest_generations(location, learner.model_id)
        return folder.publish(learner).header


def _highest_generations(location: str | os.PathLike[str], model_id: str) -> Ints:
    """Those of the model's last whole snapshot. A generation must never get a second meaning."""
    for file in reversed(store.retained(location).values()):
        with suppress(DamagedSnapshotError):
            if (snapshot := Snapshot.read(file)).model_id == model_id:
                return snapshot.learner().lives.highest_generations
    raise SnapshotError(f"the snapshots in {location} have changed meanwhile.")
