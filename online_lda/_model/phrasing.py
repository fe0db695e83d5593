"""Writes a topic's words as people do: in their usual capitals, and joined into phrases."""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
import regex

from online_lda._arrays import Doubles, Floats, Ints
from online_lda._model.beta import Beta
from online_lda._model.wording import Wording
from online_lda._text.rules.folding import search_key

# A pair with this fraction of a word's tokens in a topic stands for the word: it is shown instead.
_STANDS_FOR = 0.35
# With this fraction the word is hardly ever without it, so it lengthens the word's other phrases.
_INSEPARABLE = 0.75
_ABOVE_CHANCE = 3  # times as often as two words of the topic would be neighbours by chance
_LONGEST = 4  # words in a phrase
_CLEAR_LEAD = 0.4  # of a word's uses, for an inflected form to be shown in place of its lemma
_UNPRINTABLE = regex.compile(r"[\p{Default_Ignorable_Code_Point}--[\u200c\u200d\ufe0f]]", regex.V1)


class Expression(NamedTuple):
    """A word or a phrase, as it is shown."""

    text: str
    columns: tuple[int, ...]  # of its words
    stands_for: frozenset[int]  # those of them that need no place of their own


class _Pair(NamedTuple):
    """Two neighbouring words in one topic."""

    row: int  # in the `Wording`
    columns: tuple[int, int]
    covers: tuple[float, float]  # its fraction of each word's tokens in the topic


class Phrasing:
    """Finds each topic's expressions. `frequencies` (V,) is the mean of beta, by `shares` (K,)."""

    def __init__(
        self,
        wording: Wording,
        beta: Beta,
        shares: Floats,
        frequencies: Floats,
        words: Sequence[str],
        kept_terms: Sequence[str],
    ) -> None:
        self._wording, self._beta, self._shares, self._words = wording, beta, shares, words
        self._kept_terms = {search_key(term): term for term in kept_terms}
        is_pair = wording.columns[:, 1] >= 0
        singles = np.flatnonzero(~is_pair)
        self._row_of = dict(
            zip(wording.columns[singles, 0].tolist(), singles.tolist(), strict=True)
        )
        self._pair_rows = np.flatnonzero(is_pair)
        self._pairs = np.asfortranarray(wording.columns[is_pair], np.int64)  # read by column
        # Both words give an estimate of the pair's frequency. Repeats can inflate one of them.
        self._pair_frequencies = (wording.shares[is_pair] * frequencies[self._pairs]).min(axis=1)

    def spelling(self, column: int) -> str:
        """A word as the stream usually writes it, or as the user's list of terms does."""
        word = self._words[column]
        if self._kept_terms and (term := self._kept_terms.get(search_key(word))):
            return term
        if (row := self._row_of.get(column)) is None:
            return word
        written = self._written(row)
        if search_key(written) == search_key(word) or self._wording.shares[row, 0] >= _CLEAR_LEAD:
            return written
        return word.capitalize() if written[:1].isupper() else word

    def expressions(self, topic: int, ranked: Ints) -> Iterator[Expression]:
        """Yield an expression for each of the `ranked` words, unless an earlier one covers it."""
        pairs, covered = self._pairs_by_word(topic), set[int]()
        for column in ranked.tolist():
            if column in covered:
                continue
            pair = _strongest(pairs, column, (0, 1), _STANDS_FOR)
            if pair is None:
                yield Expression(self.spelling(column), (column,), frozenset([column]))
                continue
            chain = self._lengthened([pair], pairs)
            covers = (
                each for link in chain for each in zip(link.columns, link.covers, strict=True)
            )
            stands_for = frozenset(word for word, cover in covers if cover >= _STANDS_FOR) - covered
            covered |= stands_for
            text = reduce(_overlap, (self._written(link.row) for link in chain))
            columns = chain[0].columns[0], *(link.columns[1] for link in chain)
            yield Expression(text, columns, stands_for)

    def top_phrases(self, topic: int, n_words: int) -> list[str]:
        """The topic's top words as expressions. A phrase takes the place of a word that it has."""
        found = list(self.expressions(topic, self._beta.top_columns(topic, n_words)))
        phrases = [each for each in reversed(found) if len(each.columns) > 1]
        first_with: dict[tuple[int, ...], Expression]
        first_with = {(column,): each for each in phrases for column in each.columns}
        return list(dict.fromkeys(first_with.get(each.columns, each).text for each in found))

    def _lengthened(self, chain: list[_Pair], pairs: dict[int, list[_Pair]]) -> list[_Pair]:
        """Add pairs at either end, so that "York City" becomes "New York City"."""
        for side in (0, 1):  # a pair's first word, and then its second
            while len(chain) + 1 < _LONGEST:
                end = chain[-1] if side else chain[0]
                link = _strongest(pairs, end.columns[side], (1 - side,), _INSEPARABLE)
                if link is None or any(link.columns[side] in each.columns for each in chain):
                    break
                longer = [*chain, link] if side else [link, *chain]
                first, second = longer[-2:] if side else longer[:2]
                if not _overlap(self._written(first.row), self._written(second.row)):
                    break
                chain = longer
        return chain

    def _pairs_by_word(self, topic: int) -> dict[int, list[_Pair]]:
        """The pairs that can stand for one of their words in the topic, under each of the two."""
        row = self._beta.row(topic)
        # Pairs that belong elsewhere are left out, which saves time: first by their two words.
        is_common = row >= 0.99 / len(row)
        (near,) = np.nonzero(is_common.take(self._pairs[:, 0]) & is_common.take(self._pairs[:, 1]))
        by_word = row[self._pairs[near]].astype(np.float64)  # (near, 2)
        chance = by_word.prod(axis=1)
        # A pair's tokens belong to the topics as they would if both words had the same topic.
        in_topic = self._pair_frequencies[near] * chance / self._chances[near]
        in_topic = np.minimum(in_topic, by_word.min(axis=1))
        covers = in_topic[:, None] / by_word
        is_phrase = (covers.max(axis=1) >= _STANDS_FOR) & (in_topic >= _ABOVE_CHANCE * chance)
        is_phrase &= in_topic * len(row) >= 1
        pairs: dict[int, list[_Pair]] = {}
        for i, cover in zip(near[is_phrase].tolist(), covers[is_phrase].tolist(), strict=True):
            pair = _Pair(self._pair_rows[i], tuple(self._pairs[i].tolist()), tuple(cover))
            for column in pair.columns:
                pairs.setdefault(column, []).append(pair)
        return pairs

    @cached_property
    def _chances(self) -> Doubles:
        """(pairs,) the probability of drawing a topic, and then both words from it."""
        total = np.full(len(self._pairs), 1e-300)
        for part in self._beta.blocks(len(total)):
            first, second = map(self._beta.of_words, self._pairs[part].T.copy())
            first *= second
            total[part] += np.einsum("pk,k->p", first, self._shares)
        return total

    def _written(self, row: int) -> str:
        (text,) = self._wording.spellings[row : row + 1].strings()
        return " ".join(_UNPRINTABLE.sub("", text).split())


def _strongest(
    pairs: dict[int, list[_Pair]], column: int, sides: tuple[int, ...], least: float
) -> _Pair | None:
    """The pair that covers most of a word, if it covers at least `least`, on one of the `sides`."""
    options = [
        (pair.covers[side], pair)
        for pair in pairs.get(column, ())
        for side in sides
        if pair.columns[side] == column and pair.covers[side] >= least
    ]
    return max(options)[1] if options else None


def _overlap(first: str, second: str) -> str:
    """Join two spellings on their shared word, or return "" if they write it differently."""
    for size in range(min(len(first), len(second)) - 1, 1, -1):
        if first[-size:].lower() == second[:size].lower():
            return first + second[size:]
    return ""
