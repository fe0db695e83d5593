"""The benchmark command runs. Its timings are not judged here."""

import json
import subprocess
import sys
from pathlib import Path

from tests.corpus import planted_texts


def test_every_library_is_run_and_scored(tmp_path):
    corpus, plot = tmp_path / "planted.jsonl", tmp_path / "race.png"
    corpus.write_text("".join(json.dumps({"text": t}) + "\n" for t in planted_texts(400)))
    parts = [f"--part={part}" for part in ("race", "gibbs", "text", "vocabulary", "stages")]
    options = ["-k5", "--seeds=1", "--sweeps=20", f"--plot={plot}", *parts]
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks", corpus, *options],
        cwd=Path(__file__).parents[1],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    rows = [line.strip("| ").split(" | ") for line in done.stdout.splitlines()]
    scores = {row[2]: float(row[3]) for row in rows if row[0].startswith("Perplexity")}
    assert {"scikit-learn", "gensim", "Vowpal Wabbit", "tomotopy, 20 sweeps"} <= scores.keys()
    n_words = len({word for text in planted_texts(400) for word in text.split()})
    assert all(1 < perplexity < n_words for perplexity in scores.values()), scores
    assert plot.read_bytes().startswith(b"\x89PNG")
