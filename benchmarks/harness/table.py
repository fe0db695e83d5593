"""Measurements, and how those of several seeds become the rows of a Markdown table."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

HEADER = (
    "| Measure | online-lda | Baseline | Baseline's value | online-lda ÷ baseline | Seeds |\n"
    "|---|--:|---|--:|--:|---|"
)
UPPER_LIMIT = "the target (at most)"  # names a baseline that is a fixed number


class Summary(Enum):
    """How a row summarises the seeds: by their median, or by the worst of them."""

    MEDIAN = auto()
    HIGHEST = auto()  # the seed with the highest ratio to its baseline, where lower is better
    LOWEST = auto()  # the seed with the lowest ratio to its baseline, where higher is better


class Measurement(NamedTuple):
    """One seed's result for one row of the table."""

    measure: str  # what was measured, with its unit
    value: float
    baseline: str = ""  # what `value` is compared with, if anything
    baseline_value: float = 0.0
    summary: Summary = Summary.MEDIAN
    if_infinite: str = "inf"  # what the table shows for an infinite value. NaN is left blank

    def __str__(self) -> str:
        comparison = f"; {self.baseline}: {self.baseline_value:.5g}" if self.baseline else ""
        return f"{self.measure}: {self.value:.5g}{comparison}"


def rows(measurements: Iterable[Measurement]) -> Iterator[str]:
    """Yield a Markdown row for each group of measurements that differ only in their values."""
    groups = defaultdict(list)
    for each in measurements:
        key = each.measure, each.baseline, each.summary, each.if_infinite
        groups[key].append((each.value, each.baseline_value))
    for (measure, baseline, summary, if_infinite), pairs in groups.items():
        value, baseline_value = _summarise(pairs, summary)
        has_ratio = baseline_value and np.isfinite([value, baseline_value]).all()
        cells = (
            measure,
            _format_number(value, if_infinite),
            baseline,
            _format_number(baseline_value, if_infinite) if baseline else "",
            _format_number(value / baseline_value) if has_ratio else "",
            _describe_seeds(len(pairs), summary),
        )
        yield f"| {' | '.join(cells)} |"


def _summarise(pairs: list[tuple[float, float]], summary: Summary) -> tuple[float, float]:
    """Reduce the seeds' pairs of (value, baseline's value) to one pair."""
    if summary == Summary.MEDIAN:
        return tuple(np.median(pairs, axis=0))
    by_ratio = sorted(pairs, key=lambda pair: pair[0] / (abs(pair[1]) or 1))
    return by_ratio[-1 if summary == Summary.HIGHEST else 0]


def _describe_seeds(n_seeds: int, summary: Summary) -> str:
    if n_seeds == 1:
        return "one"
    return f"{'median' if summary == Summary.MEDIAN else 'worst'} of {n_seeds}"


def _format_number(value: float, if_infinite: str = "") -> str:
    if not np.isfinite(value):
        return "" if np.isnan(value) else if_infinite
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
