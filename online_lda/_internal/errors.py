"""The error classes that the service catches or raises. This module does not import numba."""

from online_lda._errors import InputError, LockedError, NotReadyError, SettingError

__all__ = ["InputError", "LockedError", "NotReadyError", "SettingError"]
