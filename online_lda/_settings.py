"""The learner's settings, with their defaults, limits and validation."""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral, Real
from statistics import fmean
from typing import Any, Final, Literal, cast

import msgspec
import numpy as np

from online_lda._errors import SettingError
from online_lda._text.blocklist import Blocklist
from online_lda._text.rules.folding import search_key
from online_lda._text.rules.kept_terms import resolve_terms
from online_lda._text.rules.languages import resolve_languages
from online_lda._text.rules.seed_words import Seeds, resolve_seeds
from online_lda._text.rules.stop_words import (
    resolve_stop_words,
    with_languages,
    without_subject_words,
)
from online_lda._text.rules.text_rules import NEWEST_VERSION, TextRules, library_versions

AUTO: Final = "auto"  # the value of a prior, or of the number of topics, that is to be learned
BACKGROUND_LABEL = "Background"
_FIRST_TOPICS = 5  # unseeded topics with which a learned number starts
_DEFAULT_ETA = 0.01  # also where a learned eta starts
ALGORITHMS = ("em", "vb", "cvb0")
MIN_WEIGHT = 0.01  # by default, the result of scoring a document leaves out lighter topics
K_CHOICES = (10, 20, 50, 100, 200)  # the values of K that `choose_k` tries by default
SAMPLE_DOCS = 20_000  # the size of the sample that `choose_k` draws by default
HEADER_BYTES = 100_000_000  # safetensors reads no longer header, and a snapshot's has its words
_TOO_MANY_WORDS = 10_000_000  # even of five letters, this many would fill such a header

DEFAULTS: Mapping[str, Any] = {
    "n_topics": 20,
    "algorithm": "em",
    "alpha": AUTO,
    "eta": _DEFAULT_ETA,
    "batch_size": 256,
    "kappa": 0.51,
    "tau0": 8.0,
    "half_life_docs": 20_000.0,
    "total_documents": None,
    "max_words": 50_000,
    "stop_words": "en",
    "seed": 0,
    "memory_docs": 65_536,
    "language": None,
    "terms": None,
    "max_doc_share": 0.85,
    "max_topics": 300,
    "detail": 1.0,
    "seed_words": None,
    "background": False,
    "passage_words": None,
    "compact_snapshots": False,
}

# The type, lowest and highest value of each numeric argument of the library.
# The limits of the priors keep every product in the kernels inside float32's range.
_RANGES: Mapping[str, tuple[type, float, float]] = {
    "n_topics": (int, 1, 100_000),
    "max_topics": (int, 1, 10_000),
    "detail": (float, 0.01, 100),
    "alpha": (float, 1e-6, 1e4),
    "eta": (float, 1e-6, 1e4),
    "batch_size": (int, 1, 1_000_000),
    "kappa": (float, 0, 1),
    "tau0": (float, 0, 1e9),
    "half_life_docs": (float, 1, 1e15),
    "total_documents": (int, 1, 10**12),
    "max_words": (int, 1, 10**9),
    "seed": (int, 0, 2**63 - 1),
    "memory_docs": (int, 0, 10**9),
    "max_doc_share": (float, 0.01, 1),
    "passage_words": (int, 10, 1_000_000),
    "threads": (int, 1, 1024),
    "passes": (int, 1, 1_000_000),
    "burn_in": (int, 0, 1_000_000),
    "thin": (int, 1, 1_000_000),
    "refits": (int, 0, 1000),
    "n_docs": (int, 1, 10**12),
    "n_words": (int, 1, 10**9),
    "length": (int, 0, 10**9),
    "snapshot": (int, 1, 2**63 - 1),
    "n": (int, 0, 2**63 - 1),
    "min_weight": (float, 0, 1),
    "sample": (int, 50, 10**12),
}
_OPTIONAL = ("half_life_docs", "total_documents", "passage_words")  # these may also be None
WORD_LISTS = "stop_words", "language", "terms", "seed_words"  # they may name files or libraries
# These may change when a model is resumed.
_CHANGEABLE = (
    "half_life_docs",
    "memory_docs",
    "max_doc_share",
    "max_topics",
    "detail",
    "compact_snapshots",
)


@dataclass(frozen=True, slots=True)
class EditedSettings:
    """What edits have overruled. A trainer may still be restarted with its earlier options."""

    n_topics: tuple[int, ...] = ()  # each number that an edit has left
    is_switched: bool = False  # whether a learned number is now fixed, or a fixed one is learned
    seeds: tuple[int, ...] = ()  # the numbers of the seeds whose words were replaced


@dataclass(frozen=True, slots=True)
class Settings:
    """The settings that decide what a stream's model becomes. Each snapshot stores them all."""

    n_topics: int | Literal["auto"]  # as it was given. An edit may have changed the real number.
    algorithm: str
    alpha: tuple[float, ...] | Literal["auto"]
    eta: float | Literal["auto"]
    batch_size: int
    kappa: float
    tau0: float
    half_life_docs: float | None
    total_documents: int | None
    max_words: int
    stop_words: tuple[str, ...]
    seed: int
    # The rest have defaults, because snapshots of format 1 lack them.
    memory_docs: int = DEFAULTS["memory_docs"]
    language: tuple[str, ...] = ()
    terms: tuple[str, ...] = ()
    max_doc_share: float = DEFAULTS["max_doc_share"]
    text_version: int = 1  # of the text rules
    text_libraries: dict[str, str] = field(default_factory=dict)  # their versions, at the start
    forgotten: tuple[str, ...] = ()  # the hashes of a `Blocklist`
    max_topics: int = DEFAULTS["max_topics"]
    detail: float = DEFAULTS["detail"]
    seed_words: Seeds = field(default_factory=dict)  # with those that edits have added
    background: bool = False
    edited: EditedSettings = EditedSettings()
    passage_words: int | None = None
    compact_snapshots: bool = False

    @classmethod
    def create(cls, given: Mapping[str, Any]) -> "Settings":
        """Check the settings that were given, and take the defaults for the rest."""
        checked = _check_settings({**DEFAULTS, **given})
        # A saved model may have more, so `_RANGES` allows it.
        if checked["max_words"] >= _TOO_MANY_WORDS:
            raise SettingError(
                f"max_words must be under {_TOO_MANY_WORDS:,}, not {checked['max_words']:,}: a "
                "snapshot lists its words in a header, which safetensors limits to 100 MB."
            )
        languages = checked["language"]
        checked["stop_words"] = _all_stop_words(checked["stop_words"], languages)
        libraries = library_versions(languages)
        settings = cls(**checked, text_version=NEWEST_VERSION, text_libraries=libraries)
        settings._check_topics()
        return settings

    def for_new_model(self) -> "Settings":
        """Without the sizes that edits gave, but with room for the seeds that they added."""
        settings = dataclasses.replace(self, edited=EditedSettings())
        if (n_named := len(self.seed_words) + self.background) <= self.most_topics:
            return settings
        if self.n_topics == AUTO:
            return dataclasses.replace(settings, max_topics=n_named)
        alpha = self.alpha if self.alpha == AUTO else self.initial_alpha(n_named)
        return dataclasses.replace(settings, n_topics=n_named, alpha=alpha)

    def _check_topics(self) -> None:
        name = "max_topics" if self.learns_n_topics else "n_topics"
        if (n_named := len(self.seed_words) + self.background) > getattr(self, name):
            raise SettingError(
                f"{n_named} topics are seeded or the background, and {name} is only "
                f"{getattr(self, name)}. Raise it."
            )
        if n_named:
            self.require_seedable()
        for name in () if self.learns_n_topics else ("max_topics", "detail"):
            if getattr(self, name) != DEFAULTS[name]:
                raise SettingError(f'{name} applies only if n_topics is "auto" (-k auto).')

    def require_seedable(self) -> None:
        if self.algorithm != DEFAULTS["algorithm"]:
            raise SettingError(
                f'seed words and a background need the algorithm "em", not "{self.algorithm}".'
            )

    def check(self) -> None:
        """Validate settings that were read from a file. Raises `SettingError`."""
        _check_settings({name: getattr(self, name) for name in DEFAULTS.keys() - WORD_LISTS})
        if not all(map(search_key, self.terms)):
            raise SettingError("one of the terms is empty.")
        if not all(0 <= number < len(self.seed_words) for number in self.edited.seeds):
            raise SettingError("an edit has replaced a seed that is not there.")
        if not 1 <= self.text_version <= NEWEST_VERSION:
            raise SettingError(f"there is no version {self.text_version} of the text rules.")

    @property
    def text_rules(self) -> TextRules:
        return TextRules(
            frozenset(self.stop_words),
            self.language,
            self.terms,
            self.text_version,
            self.passage_words,
        )

    def has_more_stop_words_than(self, given: Iterable[str]) -> bool:
        """Whether it has stop words that a new model would lack, with these and its languages."""
        return not set(_all_stop_words(given, self.language)).issuperset(self.stop_words)

    def chosen_text_settings(self) -> list[str]:
        """The options that ask for something to be done to raw text, beyond the defaults."""
        usual = resolve_stop_words(DEFAULTS["stop_words"])
        is_chosen = {
            "--stop-words": self.has_more_stop_words_than(usual),
            "--language": bool(self.language),
            "--terms": bool(self.terms),
            "--passage-words": bool(self.passage_words),
            "--max-doc-share": self.max_doc_share not in (DEFAULTS["max_doc_share"], 1),
        }
        return [name for name, chosen in is_chosen.items() if chosen]

    @property
    def is_textbook(self) -> bool:
        """Whether each document is learned exactly once, as in Hoffman, Blei and Bach (2010)."""
        return self.algorithm == "vb" and self.half_life_docs is None

    @property
    def learns_n_topics(self) -> bool:
        return (self.n_topics == AUTO) != self.edited.is_switched

    @property
    def initial_n_topics(self) -> int:
        if self.n_topics != AUTO:
            return self.n_topics
        return min(_FIRST_TOPICS + len(self.seed_words) + self.background, self.max_topics)

    @property
    def most_topics(self) -> int:
        """The most topics that the learner can have, unless it is edited."""
        return self.max_topics if self.n_topics == AUTO else self.n_topics

    def initial_alpha(self, n_topics: int) -> tuple[float, ...]:
        if self.alpha == AUTO:
            return (mean_alpha(n_topics),) * n_topics
        return self.alpha if len(self.alpha) == n_topics else (fmean(self.alpha),) * n_topics

    @property
    def initial_eta(self) -> float:
        return _DEFAULT_ETA if self.eta == AUTO else self.eta

    def with_overrides(self, given: Mapping[str, Any], n_active: int = 0) -> "Settings":
        """Apply the settings given at a restart to these saved ones, which have `n_active` topics.

        Stop words can be added, and a few other settings can change. Any other difference raises
        `SettingError`.
        """
        changes: dict[str, Any] = {}
        numbers = [*self.edited.n_topics, AUTO if self.learns_n_topics else n_active]
        for name, value in given.items():
            asked, saved = _check_setting(name, value, self.n_topics), getattr(self, name)
            if name in ("stop_words", "terms"):  # the user's file may still have a forgotten word
                asked = Blocklist(self.forgotten).without(asked)
            if name == "stop_words":
                added = without_subject_words(frozenset(asked), self.language)
                changes[name] = tuple(sorted({*saved, *added}))
            elif name in _CHANGEABLE:
                changes[name] = asked
            elif asked == saved or (name == "n_topics" and asked in numbers):
                continue
            elif name == "n_topics":
                hint = (
                    f" `online-lda edit -k {asked}` {'changes' if asked == AUTO else 'resizes'} it."
                )
                number = AUTO if self.learns_n_topics else n_active or saved
                raise SettingError(f"the saved model has n_topics {number}, not {value}.{hint}")
            elif name == "seed_words":
                self._require_seeds(asked)
            elif name == "terms":
                raise SettingError(f"the saved model has other terms ({len(saved):,} of them).")
            elif name == "passage_words" and not saved:
                raise SettingError("the saved model learns whole documents, not passages.")
            elif name == "language":
                old, new = (",".join(codes) or "none" for codes in (saved, asked))
                raise SettingError(f"the saved model has language {old}, not {new}.")
            else:
                shown = saved[0] if name == "alpha" and len(set(saved)) == 1 else saved
                raise SettingError(f"the saved model has {name} {shown}, not {value}.")
        settings = dataclasses.replace(self, **changes)
        if changes.keys() & {"max_topics", "detail"} and AUTO not in (self.n_topics, *numbers):
            dataclasses.replace(settings, seed_words={})._check_topics()
        return settings

    def _require_seeds(self, asked: Seeds) -> None:
        blocklist, labels = Blocklist(self.forgotten), list(self.seed_words)
        replaced = {labels[number].casefold() for number in self.edited.seeds}
        for label, words in asked.items():
            is_overruled = label.casefold() in replaced or label in blocklist
            if not is_overruled and self.seed_words.get(label) != blocklist.without(words):
                raise SettingError(
                    f'the saved model was not seeded with these words for "{label}". '
                    "`online-lda edit --seed-words` adds them."
                )


def mean_alpha(n_topics: int) -> float:
    """The mean at which a learned alpha is held. It falls with K, to suit short documents."""
    return min(0.1, 3 / n_topics)


def check_number(name: str, value: object) -> Any:
    """Return the value as a plain int or float. Raises `SettingError` if it is out of range."""
    kind, lowest, highest = _RANGES[name]
    right_kind = isinstance(value, Integral if kind is int else Real)
    if isinstance(value, bool) or not (right_kind and lowest <= cast(float, value) <= highest):
        noun = "a whole number" if kind is int else "a number"
        raise SettingError(f"{name} must be {noun} from {lowest:g} to {highest:g}, not {value!r}.")
    return kind(value)


def check_vocabulary(words: list[str]) -> list[str]:
    """Return a fixed vocabulary. Raises `SettingError` if no snapshot could hold it."""
    # The header is JSON, and has the list as a string of JSON.
    size = len(msgspec.json.encode(msgspec.json.encode(words, enc_hook=str).decode()))
    if size >= HEADER_BYTES:
        raise SettingError(
            f"the {len(words):,} words of the matrix take {size / 1e6:,.0f} MB in a snapshot's "
            "header, which safetensors limits to 100 MB. Drop the rarest columns."
        )
    return words


def read_word_lists(given: Mapping[str, Any]) -> dict[str, Any]:
    """`given`, with lists in place of the names of files. A file may be a pipe, so read it once."""
    return {n: _check_setting(n, v, 0) if n in WORD_LISTS else v for n, v in given.items()}


def _all_stop_words(given: Iterable[str], languages: Sequence[str]) -> tuple[str, ...]:
    return tuple(sorted(with_languages(frozenset(given), languages)))


def _check_settings(values: Mapping[str, Any]) -> dict[str, Any]:
    n_topics = _check_setting("n_topics", values["n_topics"], 0)
    checked = {name: _check_setting(name, value, n_topics) for name, value in values.items()}
    if n_topics == AUTO and not checked["memory_docs"]:
        raise SettingError('n_topics "auto" needs remembered documents. Raise memory_docs.')
    if checked["eta"] == AUTO and checked["algorithm"] != "vb":
        raise SettingError('eta can be learned only with the algorithm "vb". Give a number.')
    return checked


def _check_setting(name: str, value: Any, n_topics: int | str) -> Any:
    """Validate one setting, and convert it to the form that `Settings` stores."""
    if name == "algorithm":
        if value not in ALGORITHMS:
            raise SettingError(f"algorithm must be one of {', '.join(ALGORITHMS)}, not {value!r}.")
        return value
    if name in ("n_topics", "alpha", "eta") and isinstance(value, str) and value.lower() == AUTO:
        return AUTO
    if name == "alpha":
        if isinstance(n_topics, int):
            return AUTO if value is None else check_alpha(value, n_topics)
        if np.size(value) > 1:
            raise SettingError('alpha must be one number, or "auto", if n_topics is "auto".')
        return AUTO if value is None else check_alpha(value, 1)
    if name == "seed_words":
        return resolve_seeds(value)
    if name in ("background", "compact_snapshots"):
        if not isinstance(value, bool | np.bool_):
            raise SettingError(f"{name} must be True or False, not {value!r}.")
        return bool(value)
    if name == "stop_words":
        return tuple(sorted(resolve_stop_words(value)))
    if name == "language":
        return resolve_languages(value)
    if name == "terms":
        return resolve_terms(value)
    return None if value is None and name in _OPTIONAL else check_number(name, value)


def check_alpha(value: Any, n_topics: int) -> tuple[float, ...]:
    """Validate one number or K numbers, and return K numbers. Raises `SettingError`."""
    if isinstance(value, str) or not np.iterable(value):
        return (check_number("alpha", value),) * n_topics
    value = list(value)
    if len(value) != n_topics:
        raise SettingError(f"alpha has {len(value)} values for {n_topics} topics.")
    return tuple(check_number("alpha", each) for each in value)
