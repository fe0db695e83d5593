"""The errors that the service catches or raises by kind. It does not import numba."""

from online_lda._errors import InputError, LockedError, NotReadyError, SettingError

__all__ = ["InputError", "LockedError", "NotReadyError", "SettingError"]
