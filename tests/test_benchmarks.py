"""The benchmark commands run and print their tables. Their timings are not checked here."""

import json
import subprocess
import sys
from math import inf
from pathlib import Path
from types import SimpleNamespace

import pytest

from benchmarks.harness import curves, table
from benchmarks.harness.corpus import Quality
from benchmarks.harness.curves import NEVER, Point
from tests.corpus import THEMES, planted_texts


def main_theme(text):
    return max(THEMES, key=text.count)


def run_benchmark(module, folder, *options):
    """Run a command on a small planted corpus, and return the cells of each row of its table."""
    corpus = folder / "planted.jsonl"
    records = ({"text": text, "label": main_theme(text)} for text in planted_texts(400))
    corpus.write_text("".join(json.dumps(record) + "\n" for record in records))
    done = subprocess.run(
        [sys.executable, "-m", module, corpus, "-k5", "--seeds=1", *options],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return [line.strip("| ").split(" | ") for line in done.stdout.splitlines()[2:]]


def test_every_library_is_run_and_scored(tmp_path):
    plot = tmp_path / "race.png"
    names = "pass", "race", "gibbs", "text", "vocabulary", "stages", "stability"
    peers = "tomotopy", "scikit-learn", "gensim", "vowpalwabbit"  # the others need a download
    options = [*(f"--part={name}" for name in names), *(f"--peer={peer}" for peer in peers)]
    options += "--sweeps=20", "--budget=0.3", f"--plot={plot}", f"--keep={tmp_path}"
    rows = run_benchmark("benchmarks", tmp_path, *options)
    scores = {row[2]: float(row[3]) for row in rows if row[0].startswith("Perplexity")}
    assert {"scikit-learn", "gensim", "Vowpal Wabbit", "tomotopy, 20 sweeps"} <= scores.keys()
    n_words = len({word for text in planted_texts(400) for word in text.split()})
    assert all(1 < perplexity < n_words for perplexity in scores.values()), scores
    assert plot.read_bytes().startswith(b"\x89PNG")
    raced = [row[2] for row in rows if row[0].startswith("CPU seconds to come within 2%")]
    assert len(raced) == len(list(tmp_path.glob("curve-*.json"))) == len(peers)
    values = {row[0]: row[1] for row in rows}
    assert float(values["Median stability"]) > 0.7
    assert 0.6 < float(values["Mean purity, stability of 0.7 or more"]) <= 1


def test_checkpoints_fall_at_halves_of_the_budget():
    def train(passes):
        return ((n / 4, n) for n in passes)

    corpus = SimpleNamespace(quality=lambda n: Quality(1000 / n, 0, 0, 0))
    curve = curves.measure(train, 3, corpus, budget=20)
    assert [point.cpu_seconds for point in curve] == [0.75, 1.25, 2.5, 5, 10, 20]


def test_a_curve_is_read_between_its_checkpoints_and_only_up_to_the_budget():
    curve = [Point(1, 900, 0.1), Point(4, 700, 0.2), Point(16, 600, 0.3)]
    assert curves.first_to_reach(curve, 1000, budget=8) == curve[0]
    assert curves.first_to_reach(curve, 800, budget=8) == pytest.approx((2, 800, 0.15))
    assert curves.first_to_reach(curve, 620, budget=8) is NEVER
    assert curves.first_to_reach(curve, 500, budget=99) is NEVER
    assert curves.best_within(curve, budget=8) == pytest.approx((8, 650, 0.25))
    assert curves.best_within(curve, budget=0.5) is NEVER


def test_a_goal_that_a_peer_missed_has_words_and_no_ratio():
    (row,) = table.rows([table.Measurement("Time", 2, "peer", inf, if_infinite="not within 9 s")])
    assert row == "| Time | 2 | peer | not within 9 s |  | one |"


def test_default_training_is_compared_with_the_gibbs_sampler(tmp_path):
    parts = "--part=train", "--part=refine"
    rows = run_benchmark("benchmarks.answers", tmp_path, "--sweeps=20", *parts)
    ratios = {row[0]: float(row[4]) for row in rows if row[0].startswith("Perplexity")}
    assert len(ratios) == 2
    assert all(0.5 < ratio < 1.5 for ratio in ratios.values()), ratios


def test_a_grown_model_is_compared_with_a_fresh_one(tmp_path):
    rows = run_benchmark("benchmarks.editing", tmp_path, "--from=4")
    ratios = {row[0]: float(row[4]) for row in rows}
    assert ratios["Topics kept"] >= 0.5
    assert 0.7 < ratios["Perplexity after the edit"] < 1.1
