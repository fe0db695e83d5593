"""Runs a part once for each seed, and prints its figures as a Markdown table."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from math import nan

import click
import numpy as np

from benchmarks.trial import Figure, Pick, Trial

HEADER = "| Measure | online-lda | Against | Its figure | Ratio |\n|---|--:|---|--:|--:|"


def print_rows(name: str, part: Callable[[Trial], Iterable[Figure]], trials: list[Trial]) -> None:
    rows = defaultdict(list)
    for trial in trials:
        click.echo(f"{name}, seed {trial.seed}", err=True)
        for measure, ours, against, other, pick in part(trial):
            click.echo(f"  {measure}: {ours:.5g}; {against}: {other:.5g}", err=True)
            rows[measure, against, pick].append((ours, other))
    for (measure, against, pick), pairs in rows.items():
        ours, other = _picked(pairs, pick)
        cells = measure, _show(ours), against, _show(other), _ratio(ours, other)
        click.echo(f"| {' | '.join(cells)} |")


def _picked(pairs: list[tuple[float, float]], pick: Pick) -> tuple[float, float]:
    if pick == Pick.MEDIAN:
        return tuple(np.median(pairs, axis=0))
    by_ratio = sorted(pairs, key=lambda pair: pair[0] / (abs(pair[1]) or 1))
    return by_ratio[-1 if pick == Pick.HIGHEST else 0]


def _show(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _ratio(ours: float, other: float) -> str:
    ratio = ours / other if other else nan
    return f"1/{1 / ratio:.3g}" if 0 < ratio < 0.5 else f"{ratio:.3g}" if other else ""
