"""Everything that the library raises on purpose."""


class LDAError(Exception):
    """The base of every error. The message names the thing, the value and the remedy."""


class SettingError(LDAError, ValueError):
    """A setting is out of range, or conflicts with the model that is being resumed."""


class InputError(LDAError, ValueError):
    """A document, or a whole collection of them, cannot be used."""

    def __init__(self, message: str, redacted: str | None = None) -> None:
        super().__init__(message)
        self.redacted = redacted or message  # the reason, with nothing quoted from the record


class NotReadyError(LDAError):
    """There is no model yet."""


class SnapshotError(LDAError):
    """A snapshot cannot be read or written."""


class LockedError(SnapshotError):
    """Another process writes in the model folder."""


class DamagedSnapshotError(SnapshotError):
    """A file is not the snapshot that was written, so an earlier one may stand in."""
