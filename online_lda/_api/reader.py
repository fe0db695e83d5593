"""Reading a model once, or following it as its trainer publishes."""

from online_lda._model.topic_model import TopicModel
from online_lda._snapshots.follower import SnapshotFollower
from online_lda._snapshots.stores import read_snapshot
from online_lda._snapshots.stores.base import Location


def load(path: Location, *, token: str | None = None) -> TopicModel:
    """The model in a snapshot file, or the newest one in a model folder or at a service's URL."""
    return read_snapshot(path, token=token).model()


class SnapshotReader:
    """Follows whatever `load` takes, or with `snapshot` stays on that number. Threads may share it.

    New snapshots are loaded in the background. If that fails, the last model stays.
    """

    def __init__(
        self, path: Location, *, snapshot: int | None = None, token: str | None = None
    ) -> None:
        self._follower = SnapshotFollower(path, snapshot, token)

    def latest(self) -> TopicModel:
        """Only the first call waits for a load, and raises `LDAError` if there is no model yet.

        A later call that finds a new file gives it 25 ms, and then returns the earlier model.
        """
        return self._follower.latest()
