"""The compiled steps from the fragments of `cut_kernels.py` to term counts, in their order."""

import numpy as np

from online_lda._arrays import Bytes, Floats, Ints
from online_lda._kernels.bit_masks import BLOCK, Bitmap, count_ones, trailing_zeros, without_lowest
from online_lda._kernels.compiler import inline, kernel
from online_lda._text.cut_kernels import judge_word
from online_lda._text.table_kernels import WINDOW, WORK_SPACE, Table, look_up

u64 = np.uint64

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


@kernel
def scan(
    text: Bytes, edges: Bitmap, n_fragments: int, table: Table, kinds: Bytes, has_lemmas: bool
) -> tuple[Ints, Ints, Ints]:
    """Number the fragments in `table`, which has room for all, and fill in plain ones' `kinds`.

    Returns those that may have terms, in order, and their spans, (fragments, 2); and the distinct
    ones that are still UNSEEN, and need the rules.
    """
    kept, kept_spans = np.empty(n_fragments, np.int64), np.empty((n_fragments, 2), np.int64)
    need_rules, n_kept, n_need = np.empty(n_fragments, np.int64), u64(0), 0
    listed, n_listed, block = np.empty(2 * WINDOW, np.int64), 0, 0
    spans, numbers = listed.reshape(WINDOW, 2), np.empty(WINDOW, np.int64)
    work = np.empty(WORK_SPACE, u64)
    while block < len(edges):
        while block < len(edges) and n_listed + BLOCK + _UNROLLED <= len(listed):
            n_listed = _list_edges(edges[u64(block)], block * BLOCK, listed, n_listed)
            block += 1
        n = n_listed // 2
        look_up(text, spans, 0, n, table, True, numbers, work)
        for i in range(n):
            f, first, end = u64(numbers[i]), spans[i, 0], spans[i, 1]
            kind = kinds[f]
            if kind == UNSEEN:
                is_plain, is_term = judge_word(text, first, end)
                needs_rules = not is_plain or (is_term and has_lemmas)
                kinds[f] = kind = LISTED if needs_rules else ITSELF if is_term else NO_TERM
                need_rules[n_need] = f
                n_need += needs_rules
            kept[n_kept], kept_spans[n_kept, 0], kept_spans[n_kept, 1] = f, first, end
            n_kept += u64(kind != NO_TERM)
        listed[0], n_listed = listed[2 * n], n_listed % 2  # a fragment may go on in the next block
    for i in range(n_need):
        kinds[need_rules[i]] = UNSEEN  # until the rules have listed its terms
    return kept[:n_kept], kept_spans[:n_kept], need_rules[:n_need]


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
def expand(
    fragments: Ints, spans: Ints, kinds: Bytes, places: Ints, lists: Ints
) -> tuple[Ints, Ints]:
    """The fragments' terms in order, (terms,), and where the text has each of them, (terms, 2).

    A LISTED fragment f has the rows `lists[slice(*places[f])]`: a term, and its span within f.
    """
    room = len(fragments)
    for f in fragments:
        if kinds[u64(f)] == LISTED:
            room += places[u64(f), 1] - places[u64(f), 0]
    terms, written, n = np.empty(room, np.int64), np.empty((room, 2), np.int64), u64(0)
    for j in range(len(fragments)):
        f, first = u64(fragments[j]), spans[j, 0]
        if kinds[f] == ITSELF:
            terms[n], written[n, 0], written[n, 1] = f, first, spans[j, 1]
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
