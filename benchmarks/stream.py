"""Raw text from a real Kafka broker to a saved model, beside a pipeline of scikit-learn's."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

import numpy as np
from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition

from benchmarks import command
from benchmarks.corpus import word_counter
from benchmarks.learners import scikit_learn_model
from benchmarks.trial import BATCH_SIZE, Figure, Trial, timed

_DEV_KAFKA = Path(__file__).parents[1] / "scripts" / "dev-kafka"
_LONG = 5  # passes
_PEER = "kafka-python, CountVectorizer and scikit-learn"


def kafka(trial: Trial) -> Iterator[Figure]:
    """Our start-up is what a run on one document takes. The peer's is left out in every figure."""
    texts = trial.corpus.texts
    with broker(trial.folder / f"kafka-{trial.seed}") as address:
        for topic, records in {"all": texts, "one": texts[:1]}.items():
            path = command.write_records(trial.folder / "feed.jsonl", records)
            command.run("feed", path, "--to", f"kafka://{address}/{topic}", "--partitions", 1)

        def ours(topic: str, passes: int = 1) -> float:
            source = f"kafka://{address}/{topic}"
            return command.train(trial, source, "--until-end", "--passes", passes).cpu_seconds

        ours("all")  # warms the broker and the caches
        peer = len(texts) / _peer_seconds(trial, address, "all")
        turns = [[ours("one"), ours("all"), ours("all", _LONG)] for _ in range(5)]
    start_up, once, long = np.median(turns, axis=0)
    measure = "Texts from Kafka to snapshot, per CPU second"
    yield Figure(measure, len(texts) / (once - start_up), _PEER, peer)
    yield Figure(f"{measure}, with our start-up", len(texts) / once, _PEER, peer)
    yield Figure(
        f"{measure}, over {_LONG} passes", _LONG * len(texts) / (long - start_up), _PEER, peer
    )


def _peer_seconds(trial: Trial, address: str, topic: str) -> float:
    """It has its vocabulary in advance."""
    counter, lda = word_counter(), scikit_learn_model(trial)
    counter.set_params(vocabulary=trial.corpus.words)
    lda.partial_fit(counter.transform(trial.corpus.texts[:1]))
    with closing(
        KafkaConsumer(bootstrap_servers=address, auto_offset_reset="earliest")
    ) as consumer:
        consumer.assign([TopicPartition(topic, 0)])
        records = islice(consumer, len(trial.corpus.texts))

        def learn() -> None:
            while batch := [json.loads(r.value)["text"] for r in islice(records, BATCH_SIZE)]:
                lda.partial_fit(counter.transform([text or "" for text in batch]))
            np.save(trial.folder / "peer.npy", lda.components_)

        return timed(learn)


@contextmanager
def broker(folder: Path) -> Iterator[str]:
    port = command.free_port()
    subprocess.run([_DEV_KAFKA, "--fetch-only"], check=True)
    arguments = [str(_DEV_KAFKA), "--port", str(port), "--dir", str(folder)]
    with subprocess.Popen(
        arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            address = f"127.0.0.1:{port}"
            patience = {"bootstrap_timeout_ms": 90_000, "reconnect_backoff_max_ms": 500}
            KafkaAdminClient(bootstrap_servers=address, **patience).close()
            yield address
        finally:
            process.terminate()
