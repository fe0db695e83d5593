"""Held-out perplexity against CPU time, for every library on the same count matrix."""

from collections.abc import Iterator, Mapping
from math import inf
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from benchmarks.harness.experiment import Experiment
from benchmarks.harness.table import Measurement
from benchmarks.peers import libraries

_OURS = "online-lda"
_GIBBS = "tomotopy"
_ONLINE_PEERS = {
    "scikit-learn": libraries.scikit_learn,
    f"scikit-learn, {libraries.OUR_E_STEP_SWEEPS} E-step sweeps": (
        libraries.scikit_learn_with_our_sweeps
    ),
    "gensim": libraries.gensim,
    "Vowpal Wabbit": libraries.vowpal_wabbit,
}
# Perplexity is measured after these numbers of passes or sweeps.
_OUR_PASSES = range(1, 21)
_GIBBS_SWEEPS = 5, 10, 20, 50, 100, 200
_PLOTTED_PEER_PASSES = 1, 2, 4  # only for the chart: the table needs just the first pass


class _Point(NamedTuple):
    cpu_seconds: float
    perplexity: float


def race(experiment: Experiment, plot: Path | None = None) -> Iterator[Measurement]:
    """Train every library. For the first seed, also save a chart to `plot`, if that is given."""
    corpus = experiment.corpus
    plot = plot if experiment.seed == 0 else None

    def curve(training: libraries.Training) -> list[_Point]:
        return [_Point(seconds, corpus.perplexity(beta)) for seconds, beta in training]

    curves = {_OURS: curve(libraries.online_lda(experiment, _OUR_PASSES))}
    for name, train in _ONLINE_PEERS.items():
        curves[name] = curve(train(experiment, _PLOTTED_PEER_PASSES if plot else (1,)))
    curves[_GIBBS] = curve(libraries.tomotopy(experiment, _GIBBS_SWEEPS))
    if plot:
        _save_chart(curves, f"{corpus.name}, {experiment.n_topics} topics, one thread", plot)

    n_docs = corpus.train.shape[0]
    ours = curves[_OURS][0]
    peers = {name: curves[name][0] for name in _ONLINE_PEERS}
    for name, peer in peers.items():
        measure = "Documents per CPU second in the first pass"
        yield Measurement(measure, n_docs / ours.cpu_seconds, name, n_docs / peer.cpu_seconds)
    for name, peer in peers.items():
        yield Measurement("Perplexity after one pass", ours.perplexity, name, peer.perplexity)
    goal = curves[_GIBBS][-1]
    seconds = next((p.cpu_seconds for p in curves[_OURS] if p.perplexity <= goal.perplexity), inf)
    measure = f"CPU seconds to reach the perplexity of {_GIBBS_SWEEPS[-1]} Gibbs sweeps"
    yield Measurement(measure, seconds, _GIBBS, goal.cpu_seconds)


def _save_chart(curves: Mapping[str, list[_Point]], title: str, path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for (name, points), marker in zip(curves.items(), "osP^vD", strict=True):
        axes.plot(*zip(*points, strict=True), marker=marker, markersize=4, label=name)
    axes.set(title=title, xscale="log", xlabel="CPU seconds")
    axes.set(ylabel="Held-out perplexity (lower is better)")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)
