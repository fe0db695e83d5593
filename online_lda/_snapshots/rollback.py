"""Makes an earlier snapshot the newest again."""

import os

import numpy as np

from online_lda._snapshots import store
from online_lda._snapshots.snapshot import Header


def roll_back(location: str | os.PathLike[str], number: int, replay: bool) -> Header:
    """Unless it is to `replay` what came after that snapshot, the stream goes on where it is."""
    files = store.retained(location)  # a wrong path fails here, and is not made into a folder
    with store.writing(location, keep=len(files) + 1) as folder:
        learner = store.read_numbered(location, number).learner()
        newest = store.read_newest(location)
        if not replay:
            learner.progress = newest.header.progress
        if newest.model_id == learner.model_id:  # a generation must never get a second meaning
            highest = learner.lives.highest_generations
            np.maximum(highest, newest.learner().lives.highest_generations, out=highest)
        return folder.publish(learner).header
