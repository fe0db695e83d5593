"""A library's quality against its CPU time: when to measure it, and what to read from it."""

from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from math import ceil, floor, inf, log, log2, nan
from typing import NamedTuple

from benchmarks.harness.corpus import Corpus
from online_lda._arrays import Doubles, Floats

TimedTopics = tuple[float, Floats | Doubles]  # CPU seconds, and the topics learned in that time
Training = Iterator[TimedTopics]

_LEAST_GROWTH = 1.4  # of the time between two checkpoints. Closer ones would add little
_MOST_GROWTH = 8  # of the passes, in case the first were too quick to time
# A library that cannot resume would need a whole new run for the rest of its budget.
_ENOUGH_OF_BUDGET = 0.9


class Point(NamedTuple):
    """The quality of a library's topics after some training."""

    cpu_seconds: float
    perplexity: float
    npmi: float


Curve = list[Point]  # in the order of training
NEVER = Point(inf, nan, nan)


def measure(
    train: Callable[[Iterable[int]], Training], first_passes: int, corpus: Corpus, budget: float
) -> Curve:
    """Evaluate after `first_passes`, and then near ..., a quarter, a half and all of the budget.

    `train` must not take a number of passes before it has yielded the topics of the last.
    """
    curve: Curve = []

    def checkpoints() -> Iterator[int]:
        passes = first_passes
        yield passes
        while curve[-1].cpu_seconds < _ENOUGH_OF_BUDGET * budget:
            seconds = max(curve[-1].cpu_seconds, budget / 1e6)  # less set-up, it may be negative
            halvings = max(floor(log2(budget / (seconds * _LEAST_GROWTH))), 0)
            passes = ceil(passes * min(budget / 2**halvings / seconds, _MOST_GROWTH))
            yield passes

    for seconds, beta in train(checkpoints()):
        quality = corpus.quality(beta)
        curve.append(Point(seconds, quality.perplexity, quality.npmi))
    return [point for point in curve if point.cpu_seconds > 0]


def best_within(curve: Curve, budget: float) -> Point:
    """The point of lowest perplexity up to the budget, or `NEVER` if the curve starts later."""
    points = [point for point in curve if point.cpu_seconds <= budget]
    for before, after in pairwise(curve):
        if before.cpu_seconds < budget < after.cpu_seconds:
            whole = log(after.cpu_seconds / before.cpu_seconds)
            points.append(_between(before, after, log(budget / before.cpu_seconds) / whole))
    return min(points, key=lambda point: point.perplexity, default=NEVER)


def first_to_reach(curve: Curve, perplexity: float, budget: float) -> Point:
    """Where the curve first falls to a perplexity, or `NEVER` if not within the budget."""
    place = next((i for i, point in enumerate(curve) if point.perplexity <= perplexity), None)
    if place is None:
        return NEVER
    point = curve[place]
    if place:
        before = curve[place - 1]
        fraction = (before.perplexity - perplexity) / (before.perplexity - point.perplexity)
        point = _between(before, point, fraction)
    return point if point.cpu_seconds <= budget else NEVER


def _between(before: Point, after: Point, fraction: float) -> Point:
    """A point on the straight line between two others, on a logarithmic axis of time."""
    return Point(
        before.cpu_seconds * (after.cpu_seconds / before.cpu_seconds) ** fraction,
        before.perplexity + fraction * (after.perplexity - before.perplexity),
        before.npmi + fraction * (after.npmi - before.npmi),
    )
