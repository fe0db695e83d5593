"""Converts a saved model between dense and compact snapshots."""

import sys

from online_lda._snapshots.snapshot import Header
from online_lda._snapshots.stores.retention import Retention
from online_lda._snapshots.stores.store import SnapshotStore
from online_lda._snapshots.stores.writer import WriterOptions


def convert(store: SnapshotStore, is_compact: bool) -> tuple[Header, bool]:
    """Publish the newest snapshot again in the other layout. No earlier snapshot is deleted.

    Returns the header of what is then the newest, and whether it had to be converted.
    """
    if store.chosen_file or not store.has_model():
        store.retained()  # a wrong path fails here, and is not made into a folder
    with store.writing(WriterOptions(Retention(last=sys.maxsize))) as writer:
        newest = store.read_newest()
        header = newest.header
        if newest.is_compact == is_compact:
            return header, False
        learner = store.resume(newest.continued_as(is_compact))
        del newest  # its tensors may fill much of the RAM
        return writer.publish(learner, header.stand_in).header, True
