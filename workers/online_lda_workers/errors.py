"""What the service raises on purpose."""

from online_lda import LDAError


class ServiceError(LDAError):
    """A source, a destination or a port cannot be used."""


class UnreachableError(ServiceError):
    """No broker answers, which may pass."""


class StoppedError(ServiceError):
    """A signal has come during a wait."""
