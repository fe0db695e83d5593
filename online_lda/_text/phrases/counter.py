"""Counts terms and pairs of neighbouring terms in a table of fixed size, with their spellings."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from online_lda._arrays import Bytes, Flags, Ints, Keys
from online_lda._text.phrases import kernels
from online_lda._text.phrases.kernels import (
    ENOUGH_DOCUMENTS,
    HEAD_BYTES,
    LEAD,
    RECORD_BYTES,
    SIZE,
    SPELLED_FROM,
    WAYS,
)
from online_lda._text.phrases.running_text import RunningText
from online_lda._text.words import SLACK, Words

N_CELLS = 2**16  # 4.5 MB in all. More would keep rarer phrases, and miss the cache more often.
_HALVED_EVERY = 2**22  # terms counted, so that the table follows a changing stream
# Once this many terms are counted the frequent phrases are known, and a sample keeps them fresh.
# On a long stream a smaller sample does. Earlier, it would cost some topics their phrases.
_SAMPLED_AFTER, _ONE_STRETCH_IN = 2**16, 8
_LONG_AFTER, _ONE_STRETCH_IF_LONG = 2**20, 16


class Frequent(NamedTuple):
    """The terms and pairs that were seen often enough to have a spelling."""

    terms: Keys  # (n, 2) word keys. The second is 0 for a single term.
    counts: Ints  # (n,)
    leads: Ints  # (n,) the net votes for its spelling, which was used at least that often
    spellings: Words  # (n,)
    cells: Ints  # (n,)
    is_widespread: Flags  # (n,) whether it was in three documents, since it has had a spelling


@dataclass(slots=True)
class PhraseCounter:
    """Keeps the frequent items of an endless stream, after Misra and Gries (1982).

    An item may take any cell of one bucket. A new one lowers the bucket's smallest count, and takes
    that cell at zero. Its spelling is chosen by the majority vote of Boyer and Moore (1991).
    """

    # (buckets, 2 * ways) the items' hashes, and their counts
    cells: Keys = field(default_factory=lambda: np.zeros((N_CELLS // WAYS, 2 * WAYS), np.uint32))
    # (cells, 16) the record of each item that is spelled, as `kernels.py` lays it out
    records: Keys = field(default_factory=lambda: np.zeros((N_CELLS, RECORD_BYTES // 4), np.uint32))
    # (cells,) in how many documents each spelled item was, as `kernels.py` lays it out
    documents: Keys = field(default_factory=lambda: np.zeros(N_CELLS, np.uint32))
    # The numbers of terms counted, of stretches and of documents
    seen: Ints = field(default_factory=lambda: np.zeros(3, np.int64))

    def add(
        self, running_texts: Iterable[RunningText], in_full: bool = False, pass_number: int = 1
    ) -> None:
        """Count one batch. The result does not depend on how its documents are grouped.

        `in_full` counts all of the text, which is for a fit, where one reading costs little.
        """
        n_before, spellings = int(self.seen[0]), self.records.view(np.uint8).ravel()
        one_in = (1, 1) if in_full else (_ONE_STRETCH_IN, _ONE_STRETCH_IF_LONG)
        for running in running_texts:
            written = running.written
            kernels.add(
                (written.data, written.spans, running.terms, running.keys),
                (_SAMPLED_AFTER, _LONG_AFTER, *one_in),
                (self.cells, self.records, spellings, self.documents, self.seen),
                pass_number == 1,
            )
        if self.seen[0] // _HALVED_EVERY > n_before // _HALVED_EVERY:
            self.cells[:, WAYS:] //= 2
            self.cells[:, :WAYS] *= self.cells[:, WAYS:] > 0
            self.records[:, LEAD] //= 2
            self.records[self.cells[:, WAYS:].ravel() < SPELLED_FROM] = 0

    def frequent(self, at_least: int) -> Frequent:
        counts = self.cells[:, WAYS:].ravel().astype(np.int64)
        cells = np.flatnonzero(counts >= at_least)
        records = self.records[cells]
        is_spelled = records[:, SIZE] > 0
        cells, records = cells[is_spelled], records[is_spelled]
        leads = records[:, LEAD].astype(np.int64)
        is_widespread = self.documents[cells] & ENOUGH_DOCUMENTS == ENOUGH_DOCUMENTS
        spellings = _spellings(records)
        return Frequent(records[:, :2], counts[cells], leads, spellings, cells, is_widespread)

    def only(self, cells: Ints) -> "PhraseCounter":
        """A copy that has only the items in these cells."""
        counter = PhraseCounter(seen=self.seen.copy())
        buckets, ways = np.divmod(cells, WAYS)
        for columns in ways, WAYS + ways:
            counter.cells[buckets, columns] = self.cells[buckets, columns]
        counter.records[cells] = self.records[cells]
        counter.documents[cells] = self.documents[cells]
        return counter

    def tensors(self) -> dict[str, NDArray[Any]]:
        """The state, without the empty space. Rare items are there only as hashes."""
        cells = np.flatnonzero(self.records[:, SIZE])
        records, is_used = self.records[cells], self.cells[:, WAYS:] > 0
        return {
            "used": np.packbits(is_used),
            "items": np.stack([self.cells[:, :WAYS][is_used], self.cells[:, WAYS:][is_used]]),
            "spelled": cells.astype(np.uint32),
            "votes": records[:, :SIZE].copy(),
            "spellings": _spellings(records).pack(),
            "seen": self.seen,
            "documents": self.documents[cells],
        }

    @classmethod
    def restore(
        cls,
        used: Bytes,
        items: Keys,
        spelled: Keys,
        votes: Keys,
        spellings: Bytes,
        seen: Ints,
        documents: Keys | None,
    ) -> "PhraseCounter":
        """Rebuild a counter from its `tensors`. Raises `ValueError` if they conflict.

        Without `documents`, every item is taken to have been in enough of them.
        """
        counter, words = cls(), Words.unpack(spellings.tobytes())
        counter.seen[: len(seen)] = seen
        is_used = np.unpackbits(used).reshape(N_CELLS // WAYS, WAYS) > 0
        counter.cells[:, :WAYS][is_used], counter.cells[:, WAYS:][is_used] = items
        sizes, room = words.spans[:, 1] - words.spans[:, 0], RECORD_BYTES - HEAD_BYTES
        if len(sizes) != len(spelled) or np.any(spelled >= N_CELLS) or np.any(sizes > room):
            raise ValueError("its phrases do not fit their table")
        counter.records[spelled, : SIZE + 1] = np.column_stack((votes, sizes))
        counter.documents[spelled] = ENOUGH_DOCUMENTS if documents is None else documents
        places = words.spans[:, :1] + np.arange(room)
        counter.records.view(np.uint8)[spelled, HEAD_BYTES:] = words.data.take(places, mode="clip")
        return counter


def compile_phrase_kernel() -> None:
    """Count an empty text, which compiles the counter's kernel and no other."""
    written = Words(np.zeros(0, np.uint8), np.zeros((0, 2), np.int64))
    PhraseCounter().add([RunningText(written, np.zeros(0, np.int64), np.zeros(0, np.uint32))])


def _spellings(records: Keys) -> Words:
    starts = np.arange(len(records)) * RECORD_BYTES + HEAD_BYTES
    data = np.append(records.view(np.uint8), np.frombuffer(SLACK, np.uint8))
    return Words(data, np.column_stack((starts, starts + records[:, SIZE])))
