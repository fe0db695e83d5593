"""Where encoded results, dead letters and fed records go."""

from abc import ABC, abstractmethod
from collections.abc import Callable


class Sink(ABC):
    @abstractmethod
    def send(self, value: bytes, key: bytes | None = None) -> None: ...

    def send_or(self, value: bytes, key: bytes | None, instead: Callable[[], bytes]) -> None:
        """If the destination finds it too large, `instead` makes what goes in its place."""
        self.send(value, key)

    @abstractmethod
    def confirm(self) -> None:
        """Return once all that was sent is safely stored, or raise."""

    @abstractmethod
    def close(self) -> None: ...
