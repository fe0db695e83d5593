"""Bounds the RAM that is held for clients, by choosing whose transfer to give up."""

from typing import Protocol

# A snapshot may be larger than the whole budget, and a few versions may be on their way at once.
_LARGEST_BUFFERS = 4


class Transfer(Protocol):
    def waiting_since(self) -> float | None:
        """When the client last made progress, or None if it is the server's turn."""

    def give_up(self) -> None:
        """End the transfer, so that its buffer is freed."""


class Budget:
    """Counts the buffers of transfers. One that several of them share counts once."""

    def __init__(self, n_bytes: int) -> None:
        self._n_bytes = n_bytes
        self._held: dict[Transfer, tuple[int, int]] = {}  # the buffer's id, and its size

    def hold(self, transfer: Transfer, buffer_id: int, size: int) -> None:
        """Count a new or grown buffer, and give up transfers, perhaps this one, until all fit."""
        self._held[transfer] = buffer_id, size
        while sizes := dict(self._held.values()).values():
            if sum(sizes) <= max(self._n_bytes, _LARGEST_BUFFERS * max(sizes)):
                return
            # Giving up a small transfer would free little, however slow it is.
            victim = self._longest_waiting(min_size=sum(sizes) / len(sizes) / 2) or transfer
            self.release(victim)
            victim.give_up()
            if victim is transfer:
                return

    def release(self, transfer: Transfer) -> None:
        self._held.pop(transfer, None)

    def _longest_waiting(self, min_size: float) -> Transfer | None:
        starts = {
            transfer: since
            for transfer, (_, size) in self._held.items()
            if size >= min_size and (since := transfer.waiting_since()) is not None
        }
        return min(starts, key=starts.__getitem__, default=None)
