"""What the service raises on purpose."""

from online_lda import LDAError


class ServiceError(LDAError):
    """A source, a destination or a port cannot be used."""


class UnreachableError(ServiceError):
    """No broker or scheduler answers, which may pass."""


class MissingTopicError(ServiceError):
    """A topic that is to be read does not exist."""


class StoppedError(ServiceError):
    """A signal has come during a wait."""
