"""Perplexity against CPU time, for every library, from a count matrix."""

from collections.abc import Iterator, Mapping
from math import inf
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure as Chart
from matplotlib.ticker import StrMethodFormatter

from benchmarks import learners
from benchmarks.trial import Figure, Trial

_OURS, _GIBBS = "online-lda", "tomotopy"
_PASSES, _SWEEPS = range(1, 21), (5, 10, 20, 50, 100, 200)
_ONLINE_PEERS = {
    "scikit-learn": learners.scikit_learn,
    f"scikit-learn, {learners.OUR_SWEEPS} sweeps": learners.scikit_learn_with_our_sweeps,
    "gensim": learners.gensim,
    "Vowpal Wabbit": learners.vowpal_wabbit,
}
_PLOTTED_PASSES = (1, 2, 4)  # of the online peers. The figures need only the first.


class Point(NamedTuple):
    seconds: float
    perplexity: float


def race(trial: Trial, plot: Path | None = None) -> Iterator[Figure]:
    plot = plot if trial.seed == 0 else None

    def curve(run: learners.Run) -> list[Point]:
        return [Point(seconds, trial.corpus.perplexity(beta)) for seconds, beta in run]

    curves = {_OURS: curve(learners.ours(trial, _PASSES))}
    for name, learn in _ONLINE_PEERS.items():
        curves[name] = curve(learn(trial, _PLOTTED_PASSES if plot else (1,)))
    curves[_GIBBS] = curve(learners.tomotopy(trial, _SWEEPS))
    if plot:
        _draw(curves, f"{trial.corpus.name}, {trial.n_topics} topics, one thread", plot)

    first, n_docs = curves[_OURS][0], trial.corpus.train.shape[0]
    peers = {name: curves[name][0] for name in _ONLINE_PEERS}
    for name, peer in peers.items():
        yield Figure("Documents a second", n_docs / first.seconds, name, n_docs / peer.seconds)
    for name, peer in peers.items():
        yield Figure("Perplexity after one pass", first.perplexity, name, peer.perplexity)
    goal = curves[_GIBBS][-1]
    seconds = next((p.seconds for p in curves[_OURS] if p.perplexity <= goal.perplexity), inf)
    measure = f"CPU seconds to the perplexity of {_SWEEPS[-1]} sweeps"
    yield Figure(measure, seconds, _GIBBS, goal.seconds)


def _draw(curves: Mapping[str, list[Point]], title: str, path: Path) -> None:
    chart = Chart(figsize=(7, 4), layout="constrained")
    axes = chart.subplots()
    for (name, points), marker in zip(curves.items(), "osP^vD", strict=True):
        axes.plot(*zip(*points, strict=True), marker=marker, markersize=4, label=name)
    axes.set(title=title, xscale="log", xlabel="CPU seconds")
    axes.set(ylabel="Held-out perplexity (lower is better)")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.grid(alpha=0.3)
    axes.legend()
    chart.savefig(path, dpi=110)
