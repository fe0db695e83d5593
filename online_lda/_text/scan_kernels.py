"""The compiled steps from the fragments of `cut_kernels.py` to term counts, in their order."""

import numpy as np

from online_lda._arrays import Bytes, Floats, Ints, Keys
from online_lda._kernels.bit_masks import BLOCK, Bitmap, count_ones, trailing_zeros, without_lowest
from online_lda._kernels.compiler import inline, kernel
from online_lda._text.cut_kernels import is_possessive, judge_word
from online_lda._text.table_kernels import WINDOW, WORK_SPACE, Table, look_up

u64 = np.uint64
Located = Keys  # for each fragment in turn, three elements: its number, start and end

END_TERM = 0  # the number of the fragment that ends a text, which is its own term
# A fragment's kind: not classified yet, not a term, a term itself, or a list of terms by the rules.
UNSEEN, NO_TERM, ITSELF, LISTED = range(4)

_LONGEST_SKIP = 256  # bytes that are searched for a word, which keeps the time linear
_UNROLLED = 8  # edges that are listed without a branch


@inline
def _list_edges(mask: u64, place: int, edges: Ints, n: int) -> int:
    """Append one block's edges to the `n` in `edges`, and return the new number."""
    end = n + count_ones(mask)
    while mask:
        for i in range(_UNROLLED):
            edges[u64(n + i)], mask = place + trailing_zeros(mask), without_lowest(mask)
        n += _UNROLLED
    return int(end)


@inline
def _kind(text: Bytes, first: int, end: int, has_lemmas: bool) -> int:
    """The kind of a fragment that is not a stop word: NO_TERM, ITSELF or LISTED."""
    is_plain, is_term = judge_word(text, first, end)
    return LISTED if not is_plain or (is_term and has_lemmas) else ITSELF if is_term else NO_TERM


@kernel
def scan(
    text: Bytes, edges: Bitmap, n_fragments: int, table: Table, kinds: Bytes, has_lemmas: bool
) -> tuple[Located, Ints]:
    """Number the fragments in `table`, which has room for all, and fill in plain ones' `kinds`.

    Returns those that may have terms, in order; and the distinct ones that are still UNSEEN.
    """
    kept, n_kept = np.empty(3 * n_fragments, np.uint32), u64(0)
    unseen, n_unseen = np.empty(n_fragments, np.int64), 0
    listed, n_listed, block = np.empty(2 * WINDOW, np.int64), 0, 0
    numbers, work = np.empty(WINDOW, np.int64), np.empty(WORK_SPACE, u64)
    while block < len(edges):
        while block < len(edges) and n_listed + BLOCK + _UNROLLED <= len(listed):
            n_listed = _list_edges(edges[u64(block)], block * BLOCK, listed, n_listed)
            block += 1
        n = n_listed // 2
        look_up(text, listed, table, True, numbers[:n], work)
        for i in range(n):
            f, first, end = u64(numbers[i]), listed[2 * i], listed[2 * i + 1]
            kind = kinds[f]
            if kind == UNSEEN:
                kinds[f] = kind = np.uint8(_kind(text, first, end, has_lemmas))
                unseen[u64(n_unseen)] = f
                n_unseen += kind == LISTED
            kept[n_kept], kept[n_kept + u64(1)], kept[n_kept + u64(2)] = f, first, end
            n_kept += u64(3 * (kind != NO_TERM))
        listed[0], n_listed = listed[2 * n], n_listed % 2  # a fragment may go on in the next block
    for i in range(n_unseen):
        kinds[unseen[i]] = UNSEEN  # until its terms are listed
    return kept[:n_kept], unseen[:n_unseen]


@kernel
def possessives(data: Bytes, spans: Ints, has_lemmas: bool) -> Bytes:
    """For each fragment that is a plain word with "'s", that word's kind, and for others LISTED."""
    kinds = np.empty(len(spans), np.uint8)
    for i in range(len(spans)):
        first, end = spans[i, 0], spans[i, 1]
        kinds[i] = (
            _kind(data, first, end - 2, has_lemmas) if is_possessive(data, first, end) else LISTED
        )
    return kinds


@kernel
def locate(text: Bytes, fragments: Ints, data: Bytes, wanted: Ints, edges: Ints) -> Ints:
    """(wanted, 2) the span of each wanted word within its fragment, or an empty span.

    Fragment i has the words `edges[i]` to `edges[i + 1]`, in order. A word is not found if
    normalising has changed it.
    """
    spans = np.zeros((len(wanted), 2), np.int64)
    for i in range(len(fragments)):
        start, end = fragments[i, 0], fragments[i, 1]
        done = start
        for w in range(edges[i], edges[i + 1]):
            size = wanted[w, 1] - wanted[w, 0]
            for first in range(done, min(done + _LONGEST_SKIP, end - size + 1)):
                same = 0
                while same < size and text[first + same] == data[wanted[w, 0] + same]:
                    same += 1
                if same == size:
                    done = first + size
                    spans[w, 0], spans[w, 1] = first - start, done - start
                    break
    return spans


@kernel
def cache(
    fragments: Ints, edges: Ints, terms: Ints, spans: Ints, kinds: Bytes, places: Ints, lists: Ints
) -> None:
    """Store the fragments' terms and their spans for `expand`, in the rows `edges` of `lists`."""
    for i in range(len(terms)):
        row = edges[0] + i
        lists[row, 0], lists[row, 1], lists[row, 2] = terms[i], spans[i, 0], spans[i, 1]
    for i in range(len(fragments)):
        f = fragments[i]
        places[f, 0], places[f, 1], kinds[f] = edges[i], edges[i + 1], LISTED


@kernel
def expand(fragments: Located, kinds: Bytes, places: Ints, lists: Ints) -> tuple[Ints, Ints]:
    """The fragments' terms in order, (terms,), and where the text has each of them, (terms, 2).

    A LISTED fragment f has the rows `lists[slice(*places[f])]`: a term, and its span within f.
    """
    room = n_fragments = len(fragments) // 3
    for j in range(n_fragments):
        f = fragments[3 * j]
        if kinds[f] == LISTED:
            room += places[f, 1] - places[f, 0]
    terms, written, n = np.empty(room, np.int64), np.empty((room, 2), np.int64), u64(0)
    for j in range(n_fragments):
        f, first = fragments[3 * j], np.int64(fragments[3 * j + 1])
        if kinds[f] == ITSELF:
            terms[n], written[n, 0], written[n, 1] = f, first, fragments[3 * j + 2]
            n += u64(1)
            continue
        for i in range(u64(places[f, 0]), u64(places[f, 1])):
            terms[n] = lists[i, 0]
            written[n, 0], written[n, 1] = first + lists[i, 1], first + lists[i, 2]
            n += u64(1)
    return terms[:n], written[:n]


@kernel
def count(terms: Ints, n_texts: int, n_terms: int) -> tuple[Ints, Ints, Floats]:
    """Each text's terms in order of appearance, with their counts, in CSR form."""
    starts, rows = np.zeros(n_texts + 1, np.int64), np.empty_like(terms)
    counts, text, first, n = np.zeros(len(terms), np.float32), 0, u64(0), u64(0)
    after = np.empty(n_terms, np.uint32)  # by term, the end of its latest entry
    for term in terms:
        after[u64(term)] = 0
    for term in terms:
        if term == END_TERM:
            text += 1
            starts[text] = first = n
            continue
        end = u64(after[u64(term)])
        is_new = u64(end <= first)
        rows[n] = term
        n += is_new
        end = max(end, n * is_new)  # without a branch, which could not be predicted
        after[u64(term)] = end
        counts[end - u64(1)] += np.float32(1)
    return starts, rows[:n], counts[:n]
