"""The compiled loop of `PhraseCounter`."""

import numpy as np

from online_lda._arrays import Bytes, Ints, Keys
from online_lda._kernels.compiler import inline, kernel, prefetch
from online_lda._text.scan_kernels import END_TERM
from online_lda._text.table_kernels import eight_bytes

u64 = np.uint64
u32 = np.uint32
TextArrays = tuple[Bytes, Ints, Ints, Keys]  # text, spans, terms and keys, as in `RunningText`
TableArrays = tuple[Keys, Keys, Bytes, Keys, Ints]  # cells, records twice, documents and seen
# The counted terms after which the sample shrinks, twice, and then one stretch in how many it has.
Sampling = tuple[int, int, int, int]

WAYS = 4  # cells in a bucket
# A cell's record is one cache line: two word keys, its spelling's lead and size, and the spelling.
RECORD_BYTES, HEAD_BYTES = 64, 16
LEAD, SIZE = 2, 3  # among a record's 32-bit numbers
SPELLED_FROM = 3  # the count at which an item's spelling is first kept, so that rare text is not
# An item's entry in `documents` has the number of its last document, above two bits that count its
# documents up to this many.
ENOUGH_DOCUMENTS = 3

_STRETCH_TERMS = 100  # text is sampled in stretches, which end here or with their document
_AHEAD = 12  # items whose buckets are fetched in advance, so that the waits for memory overlap
_ODD = u64(0x9E3779B97F4A7C15)
_SPACE, _NEWLINE, _HYPHEN, _CAPITAL_A = b" \n-A"
_POSSESSIVE = u64(int.from_bytes(b"'s ", "little"))
# What may stand between the two capitalised words of a name, as in "Bank of England".
_CONNECTORS = np.array(
    [int.from_bytes(f" {word} ".encode(), "little") for word in ("of", "&", "de", "del", "von")],
    np.uint64,
)


@inline
def _is_capital(byte: np.uint8) -> bool:
    return bool(np.uint8(byte - _CAPITAL_A) < 26)


@inline
def _are_neighbours(text: Bytes, first: int, gap: int, second: int) -> bool:
    """Whether the words at `first` and `second` can be a phrase. `gap` is the first one's end."""
    size = second - gap
    if size == 1:
        byte = text[u64(gap)]
        return bool((byte == _SPACE) | (byte == _HYPHEN) | (byte == _NEWLINE))
    if size > 5 or size < 0:
        return False
    between = eight_bytes(text, gap, second)
    if size == 0 or between == _POSSESSIVE:
        return True
    is_connector = False
    for connector in _CONNECTORS:
        is_connector |= between == connector
    return is_connector and _is_capital(text[u64(first)]) and _is_capital(text[u64(second)])


@inline
def _set_item(items: Keys, i: int, key: u32, second: u32, first: int, end: int, doc: int) -> None:
    row = u64(i)
    items[row, 0], items[row, 1] = key, second
    items[row, 2], items[row, 3], items[row, 4] = first, end, doc


@inline
def _list_items(running: TextArrays, sampling: Sampling, seen: Ints, items: Keys) -> int:
    """Fill `items` with sampled terms and pairs, and return how many there are.

    Each has two word keys, a span, and the number of its document.
    """
    text, spans, terms, keys = running
    sampled_after, long_after, early_one_in, late_one_in = sampling
    n_terms, n_stretches, n_docs, n, start = seen[0], seen[1], seen[2], 0, 0
    while start < len(terms):
        stop, limit = start, min(start + _STRETCH_TERMS, len(terms))
        while stop < limit and terms[u64(stop)] != END_TERM:
            stop += 1
        one_in = early_one_in if n_terms < long_after else late_one_in
        is_sampled, previous = n_terms < sampled_after or n_stretches % one_in == 0, u32(0)
        for i in range(start, stop if is_sampled else start):
            first, end = spans[u64(i), 0], spans[u64(i), 1]
            key = keys[u64(terms[u64(i)])] if first < end else u32(0)
            if key != 0:
                n_terms += 1
                _set_item(items, n, key, u32(0), first, end, n_docs)
                n += 1
                if previous != 0:
                    before, gap = spans[u64(i - 1), 0], spans[u64(i - 1), 1]
                    _set_item(items, n, previous, key, before, end, n_docs)
                    n += _are_neighbours(text, before, gap, first)
            previous = key
        ends_document = stop == len(terms) or terms[u64(stop)] == END_TERM
        n_stretches += stop > start  # a batch may or may not have its empty documents
        n_docs += (stop > start) & ends_document
        start = stop + ends_document
    seen[0], seen[1], seen[2] = n_terms, n_stretches, n_docs
    return n


@inline
def _hash(items: Keys, i: int) -> u64:
    mixed = (u64(items[u64(i), 0]) << u64(32) | u64(items[u64(i), 1])) * _ODD
    return (mixed ^ mixed >> u64(32)) * _ODD


@inline
def _count(cells: Keys, bucket: u64, tag: u32) -> tuple[u64, bool, bool]:
    """Count an item. Returns the cell that changed, whether it is the item's and frequent enough
    to be spelled, and whether it is another item's and no longer is.
    """
    # Each minimum has the cell's place in its low bits. Finding them so takes no branch.
    match, weakest = u64(WAYS), ~u64(0)
    for way in range(WAYS):
        match = min(match, u64(way) | u64(cells[bucket, way] != tag) * u64(WAYS))
        weakest = min(weakest, u64(cells[bucket, WAYS + way]) * u64(WAYS) + u64(way))
    is_found = match < WAYS
    place = match if is_found else weakest % u64(WAYS)
    count, cell = cells[bucket, u64(WAYS) + place], bucket * u64(WAYS) + place
    old_tag = cells[bucket, place]
    cells[bucket, place] = old_tag ^ (old_tag ^ tag) * u32(count <= 1)
    cells[bucket, u64(WAYS) + place] = max(np.int64(count) + 2 * is_found - 1, 1)
    return cell, is_found & (count + 1 >= SPELLED_FROM), (count == SPELLED_FROM) & (not is_found)


@inline
def _vote(records: Keys, spellings: Bytes, cell: u64, items: Keys, i: int, text: Bytes) -> None:
    """Vote for item i's spelling. `spellings` is `records` as one run of bytes."""
    first, end = np.int64(items[u64(i), 2]), np.int64(items[u64(i), 3])
    size, place = end - first, np.int64(cell) * RECORD_BYTES + HEAD_BYTES
    if size > RECORD_BYTES - HEAD_BYTES:
        return
    if records[cell, LEAD] == 0:
        records[cell, 0], records[cell, 1] = items[u64(i), 0], items[u64(i), 1]
        records[cell, LEAD], records[cell, SIZE] = 1, size
        for j in range(size):
            spellings[u64(place + j)] = text[u64(first + j)]
        return
    difference = u64(records[cell, SIZE] != size)
    for j in range(0, size, 8):
        kept = eight_bytes(spellings, int(place + j), int(place + size))
        difference |= eight_bytes(text, int(first + j), int(end)) ^ kept
    records[cell, LEAD] += 1 - 2 * (difference != 0)


@inline
def _count_document(documents: Keys, cell: u64, number: u32) -> None:
    last, count = u32(u64(number) << u64(2)), u32(documents[cell] & ENOUGH_DOCUMENTS)
    if count == 0 or documents[cell] - count != last:
        documents[cell] = last + count + (count < ENOUGH_DOCUMENTS)


@inline
def _count_items(items: Keys, cells: Keys, changes: Ints) -> int:
    """Count the items, list the `changes` that the records need, and return how many there are.

    Each has a cell, and the item that votes for its spelling, or -1 if the spelling must go.
    """
    last_bucket, n = u64(len(cells) - 1), 0
    for i in range(len(items)):
        prefetch(cells, _hash(items, min(i + _AHEAD, len(items) - 1)) >> u64(32) & last_bucket, 0)
        mixed = _hash(items, i)
        # The tag's lowest bit is set, so that an unused cell matches nothing.
        cell, votes, fades = _count(cells, mixed >> u64(32) & last_bucket, u32(u32(mixed) | u32(1)))
        changes[u64(n), 0], changes[u64(n), 1] = cell, (i + 1) * votes - 1
        n += votes | fades
    return n


@inline
def _change_records(
    changes: Ints, items: Keys, text: Bytes, table: TableArrays, is_first_pass: bool
) -> None:
    _, records, spellings, documents, _ = table
    for c in range(len(changes)):
        prefetch(records, changes[u64(min(c + _AHEAD, len(changes) - 1)), 0], 0)
        cell, i = u64(changes[c, 0]), changes[c, 1]
        if i < 0:
            records[cell, LEAD] = records[cell, SIZE] = 0
            continue
        if records[cell, SIZE] == 0:  # the cell has a new item
            documents[cell] = 0
        if is_first_pass:
            _count_document(documents, cell, items[u64(i), 4])
        _vote(records, spellings, cell, items, i, text)


@kernel
def add(running: TextArrays, sampling: Sampling, table: TableArrays, is_first_pass: bool) -> None:
    """Count the terms and pairs of the sampled stretches, and vote for their spellings."""
    items = np.empty((2 * len(running[2]), 5), np.uint32)
    n_items = _list_items(running, sampling, table[4], items)
    changes = np.empty((n_items, 2), np.int64)
    n_changes = _count_items(items[:n_items], table[0], changes)
    _change_records(changes[:n_changes], items, running[0], table, is_first_pass)
