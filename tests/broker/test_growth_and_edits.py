"""A trainer with workers grows a seeded model and edits it, and a scorer and the API follow."""

import json
import os

import httpx
import numpy as np

from online_lda import load
from scripts.free_port import free_port
from tests import forked
from tests.processes import COMMAND, background, consumed, gauge, get, info, run, wait_for
from tests.themes import WORDS, equally, nearest, stream

N_THEMES = 12


def records(n_docs, seed):
    rows = stream(n_docs, equally(range(N_THEMES)), seed).toarray()
    return [json.dumps({"tokens": np.repeat(WORDS, row).tolist()}).encode() for row in rows]


def test_readers_follow_growth_and_an_edit(broker, model, tmp_path):
    docs, queries, scores = broker.topic(), broker.topic(), broker.topic()
    (seeds := tmp_path / "seeds").write_text("Seventh: t7w0, t7w1\n")
    train = "train", broker.url(docs), "--model", model, "-k", "auto", "--seed-words", seeds
    score = "score", model, broker.url(queries), "--to", broker.url(scores)
    metrics, port = free_port(), free_port()

    def top_topics():
        """Each theme's top topic from the API, once both readers agree with the newest snapshot."""
        newest, n_before = load(model), len(broker.read(scores))
        wait_for(lambda: gauge(metrics, "scorer_snapshot") == newest.snapshot)
        asked = [{"tokens": [f"t{theme}w{n}" for n in range(2, 9)]} for theme in range(N_THEMES)]
        broker.send(queries, [json.dumps(each).encode() for each in asked])
        wait_for(lambda: len(broker.read(scores)) == n_before + N_THEMES and get(port, "/readyz"))
        scored = [json.loads(record.value) for record in broker.read(scores)[n_before:]]

        def served():
            url = f"http://127.0.0.1:{port}/v1/score"
            results = httpx.post(url, json={"documents": asked}, timeout=60).json()["results"]
            return results[0]["snapshot"] == newest.snapshot and results

        assert [r["topics"] for r in wait_for(served)] == [r["topics"] for r in scored]
        return [result["topics"][0]["topic"] for result in scored]

    with (
        background(*COMMAND, *train, "--workers=1", "--snapshot-every=0", "--no-refine") as trainer,
        forked.background([*score, "--metrics-port", metrics], dict(os.environ)),
        forked.background(["serve", model, "--port", port], dict(os.environ)),
    ):
        broker.send_at_once(docs, records(500, 0))
        wait_for(lambda: consumed(model) == 500, 90)
        assert len(set(top_topics())) <= info(model)["n_topics"] < N_THEMES

        broker.send_at_once(docs, records(12_000, 1))
        wait_for(lambda: consumed(model) == 12_500, 90)
        grown = top_topics()
        assert (len(set(grown)), grown[7], load(model).labels[0]) == (N_THEMES, 0, "Seventh")

        run("edit", model, "--merge", f"{grown[0]},{grown[1]}", "--drop", grown[2])
        assert "made an edit" in trainer.log()
        broker.send_at_once(docs, records(3000, 2))
        wait_for(lambda: consumed(model) == 15_500)
        edited = top_topics()
        assert (edited[:2], edited[3:]) == ([grown[0]] * 2, grown[3:])
        assert nearest(load(model), 2)[1] < 0.5
        trainer.terminate()
        assert trainer.wait(60) == 0, trainer.log()
        assert "Traceback" not in trainer.log()
