"""The CPU time that each library needs to reach a given perplexity, on the same count matrix."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from math import isfinite
from pathlib import Path

import msgspec
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from benchmarks.harness import curves
from benchmarks.harness.curves import Curve
from benchmarks.harness.experiment import Experiment
from benchmarks.harness.runner import print_progress
from benchmarks.harness.table import Measurement
from benchmarks.peers import libraries
from benchmarks.peers.tuned import PEERS, Peer

_OURS = "online-lda"
# The goals lie this far above the best perplexity of any peer. online-lda has no part in them.
_MARGINS = 0.10, 0.02
_CHART_CEILING = 1.6  # times that best perplexity. A sampler's first sweeps are far above it


def race(
    experiment: Experiment, peers: Sequence[str], budget: float, plot: Path | None = None
) -> Iterator[Measurement]:
    """Train each library for `budget` CPU seconds. With `plot`, save a chart of the first seed."""
    corpus = experiment.corpus
    theirs = {PEERS[key].name: _cached_curve(experiment, PEERS[key], budget) for key in peers}
    ours = curves.measure(partial(libraries.online_lda, experiment), 1, corpus, budget)
    bests = {name: curves.best_within(curve, budget) for name, curve in theirs.items()}
    finished = [point.perplexity for point in bests.values() if isfinite(point.perplexity)]
    if not finished:
        raise SystemExit(f"no peer had topics within {budget:g} s. Raise --budget.")
    best = min(finished)
    if plot and experiment.seed == 0:
        title = f"{corpus.name}, {experiment.n_topics:,} topics, one thread"
        _save_chart({_OURS: ours} | theirs, best, budget, title, plot)

    row = partial(Measurement, if_infinite=f"not within {budget:g} s")
    for margin in _MARGINS:
        goal, within = best * (1 + margin), f"within {margin:.0%} of the peers' best perplexity"
        our = curves.first_to_reach(ours, goal, budget)
        for name, curve in theirs.items():
            their = curves.first_to_reach(curve, goal, budget)
            yield row(f"CPU seconds to come {within}", our.cpu_seconds, name, their.cpu_seconds)
            yield row(f"NPMI on coming {within}", our.npmi, name, their.npmi)
    our = curves.best_within(ours, budget)
    for name, their in bests.items():
        yield row(f"Best perplexity in {budget:g} s", our.perplexity, name, their.perplexity)
        yield row("NPMI at the best perplexity", our.npmi, name, their.npmi)


def _cached_curve(experiment: Experiment, peer: Peer, budget: float) -> Curve:
    file = experiment.cache_file(f"curve-{peer.release}", f"budget{budget:g}", ".json")
    if not file.exists():
        print_progress(f"Training {peer.name}")
        train = partial(peer.train, experiment)
        curve = curves.measure(train, peer.first_passes, experiment.corpus, budget)
        file.write_bytes(msgspec.json.encode(curve))
    return msgspec.json.decode(file.read_bytes(), type=Curve)


def _save_chart(
    named: Mapping[str, Curve], best: float, budget: float, title: str, path: Path
) -> None:
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    names = [_OURS, *(peer.name for peer in PEERS.values())]
    for name, curve in named.items():
        place = names.index(name)  # so that a library looks the same in every chart
        seconds, perplexities, _ = zip(*curve, strict=True)
        style = {"color": f"C{place}", "marker": "osP^vDX"[place], "markersize": 4}
        axes.plot(seconds, perplexities, label=name, **style)
    for margin, dashes in zip(_MARGINS, ("--", ":"), strict=True):
        label = f"The peers' best + {margin:.0%}"
        axes.axhline(best * (1 + margin), color="black", linestyle=dashes, lw=0.8, label=label)
    axes.axvline(budget, color="grey", lw=0.8, label=f"The budget, {budget:g} s")
    lowest = [min(point.perplexity for point in curve) for curve in named.values()]
    top = min(axes.get_ylim()[1], max(_CHART_CEILING * best, 1.05 * max(lowest)))
    axes.set(title=title, xscale="log", xlabel="CPU seconds", ylim=(0.97 * min(lowest), top))
    axes.set(ylabel="Held-out perplexity (lower is better)")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", fontsize="small", frameon=False)
    figure.savefig(path, dpi=110)
