"""Makes each topic's default label from its most distinctive words and phrases."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from online_lda._arrays import Flags, Floats, top_columns
from online_lda._model.beta import Beta
from online_lda._model.phrasing import Expression, Phrasing

_PARTS = 3  # words or phrases in a label
_TOP_WORDS_CONSIDERED = 20  # top words: more would let rare words into a label
_LEAST_GAIN = 0.01  # of the first word's. A topic with few words of its own gets a shorter label.
_LONGEST_ENDING = 4  # letters, by which two forms of a word may differ
_PUNCTUATION = re.compile(r"[-.\u0300-\u036f]")  # with accents, once they are split off
_VOWELS = "aeiouyаеиоуыэюяйь"


def make_labels(
    beta: Beta,
    active: Flags,
    frequencies: Floats,
    words: Sequence[str],
    phrasing: Phrasing,
    user_labels: Mapping[int, str],
    separator: str,
) -> tuple[str, ...]:
    """The user's label for each topic, or else a default that no other topic has in any order.

    A retired id has the label "".
    """
    taken = {_bag(label) for k, label in user_labels.items() if k < len(active) and active[k]}
    labels = []
    for k in range(len(active)):
        if user_labels.get(k) or not active[k]:
            labels.append(user_labels[k] if active[k] else "")
            continue
        for parts in _choices(_by_distinctiveness(k, beta, frequencies, phrasing), words):
            label = separator.join(part.text for part in parts)
            if _bag(label) not in taken:
                break
        else:
            label = f"{label} ({k})"
        taken.add(_bag(label))
        labels.append(label)
    return tuple(labels)


def _by_distinctiveness(
    k: int, beta: Beta, frequencies: Floats, phrasing: Phrasing
) -> list[Expression]:
    """Topic k's expressions, by what their words add to its KL divergence from the whole stream."""
    topic, top = beta.row(k), beta.top_columns(k, _TOP_WORDS_CONSIDERED)
    gains = topic[top] * np.log(topic[top] / frequencies[top])
    order = top_columns(gains, len(top))
    if gains.max() > _LEAST_GAIN * topic[top[0]]:  # not so for a model's only topic
        order = order[gains[order] >= _LEAST_GAIN * gains.max()]
    else:
        order, gains = np.arange(len(top)), topic[top]
    gain_of = dict(zip(top[order].tolist(), gains[order].tolist(), strict=True))
    return sorted(
        phrasing.expressions(k, top[order]),
        key=lambda expression: -sum(gain_of.get(column, 0) for column in expression.stands_for),
    )


def _choices(expressions: Sequence[Expression], words: Sequence[str]) -> Iterator[list[Expression]]:
    """Yield the best label's parts, and then those with a later expression in the last place."""
    parts: list[Expression] = []
    for new in expressions:
        alike = [part for part in parts if _share_a_word(part, new, words)]
        if len(alike) == 1 and set(alike[0].columns) < set(new.columns):
            parts[parts.index(alike[0])] = new  # "oil" gives way to "crude oil"
        elif not alike:
            parts = [*parts[: _PARTS - 1], new]
            if len(parts) == _PARTS:
                yield parts
    yield parts


def _share_a_word(one: Expression, other: Expression, words: Sequence[str]) -> bool:
    def forms(expression: Expression) -> list[str]:
        own = [part for column in expression.columns for part in words[column].split()]
        return [_bare(word) for word in (*own, expression.text.replace(" ", ""))]

    return any(are_forms_of_one_word(a, b) for a in forms(one) for b in forms(other))


def are_forms_of_one_word(a: str, b: str) -> bool:
    """Whether two words look like forms or derivatives of one, in any language.

    It errs towards yes, which costs a label no more than the use of its next word.
    """
    short, long = sorted((a, b), key=len)
    if short == long:
        return True
    if not (short.isalpha() and long.isalpha()):
        return False
    if short[0] >= "\u0590" and len(short) >= 2 + (short[0] < "\u0e00") and short in long:
        return True  # these scripts attach articles and particles, or form compounds
    shared = next((i for i, letter in enumerate(short) if letter != long[i]), len(short))
    if len(long) - shared > _LONGEST_ENDING + (shared > 4):
        return _differ_in_a_vowel(short, long)
    is_stem = shared == len(short) or (shared == len(short) - 1 and short[-1] in _VOWELS)
    return shared > 3 or (shared == 3 and is_stem) or _differ_in_a_vowel(short, long)


def _differ_in_a_vowel(a: str, b: str) -> bool:
    """As "woman" and "women" do."""
    differences = [(x, y) for x, y in zip(a, b, strict=False) if x != y]
    is_one_change = len(a) == len(b) > 2 and len(differences) == 1
    return is_one_change and all(letter in _VOWELS for letter in differences[0])


def _bare(word: str) -> str:
    word = _PUNCTUATION.sub("", unicodedata.normalize("NFD", word.casefold()))
    return unicodedata.normalize("NFC", word)


def _bag(label: str) -> frozenset[str]:
    return frozenset(label.casefold().replace(",", " ").split())
