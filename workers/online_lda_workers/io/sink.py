"""The interface of a destination for encoded results, dead letters and fed records."""

from abc import ABC, abstractmethod
from collections.abc import Callable


class Sink(ABC):
    @abstractmethod
    def send(self, value: bytes, key: bytes | None = None) -> None:
        """Write one line or Kafka message. It may not be stored until `confirm` returns."""

    def send_or_replace(
        self, value: bytes, key: bytes | None, replacement: Callable[[], bytes]
    ) -> None:
        """Send `value`, or the result of `replacement` if it is too large for the destination."""
        self.send(value, key)

    @abstractmethod
    def confirm(self) -> None:
        """Wait until everything that was sent is safely stored, or raise."""

    @abstractmethod
    def close(self) -> None: ...
