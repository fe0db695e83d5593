"""A read-only source for the model of a running `online-lda serve`, given by its URL."""

from urllib.parse import urlsplit

from online_lda._snapshots.snapshot import Snapshot
from online_lda._snapshots.stores.base import SnapshotSource


class ServiceSource(SnapshotSource):
    @property
    def short_name(self) -> str:
        return urlsplit(str(self.location)).netloc

    def _fetch(self, number: int | None, version: object) -> tuple[Snapshot, object] | None:
        from online_lda._snapshots.stores.download import download  # HTTP is slow to import

        return download(str(self.location), self._token, str(version) if version else None)
