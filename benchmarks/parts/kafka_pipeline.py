"""Raw text from a real Kafka broker to a saved model, compared with a scikit-learn pipeline."""

import json
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

import numpy as np
from kafka import KafkaConsumer, TopicPartition

from benchmarks.harness.broker import feed, kafka_broker
from benchmarks.harness.corpus import count_vectorizer
from benchmarks.harness.experiment import BATCH_SIZE, Experiment
from benchmarks.harness.processes import train_unrefined
from benchmarks.harness.table import Measurement
from benchmarks.harness.timing import cpu_seconds, interleaved_medians
from benchmarks.peers.libraries import scikit_learn_model

_LONG_RUN_PASSES = 5
_BASELINE = "kafka-python, CountVectorizer and scikit-learn (one pass, no start-up)"


def throughput(experiment: Experiment) -> Iterator[Measurement]:
    """Measure texts per CPU second. online-lda's start-up is the time of a run on one document."""
    texts = experiment.corpus.texts
    with kafka_broker(experiment.scratch / f"kafka-{experiment.seed}") as address:
        all_texts, one_text = f"kafka://{address}/all", f"kafka://{address}/one"
        feed(all_texts, texts, n_partitions=1, scratch=experiment.scratch)
        feed(one_text, texts[:1], n_partitions=1, scratch=experiment.scratch)

        def train(url: str, passes: int = 1) -> float:
            return train_unrefined(experiment, url, "--until-end", "--passes", passes).cpu_seconds

        train(all_texts)  # warms up the broker and the caches
        peer_rate = len(texts) / _scikit_learn_seconds(experiment, address, "all")
        start_up, one_pass, long_run = interleaved_medians(
            lambda: train(one_text),
            lambda: train(all_texts),
            lambda: train(all_texts, _LONG_RUN_PASSES),
        )
    long_run_rate = _LONG_RUN_PASSES * len(texts) / (long_run - start_up)
    rates = {
        "one pass, without start-up": len(texts) / (one_pass - start_up),
        "one pass, with start-up": len(texts) / one_pass,
        f"{_LONG_RUN_PASSES} passes, without start-up": long_run_rate,
    }
    for case, rate in rates.items():
        measure = f"Texts from Kafka to a snapshot per CPU second: {case}"
        yield Measurement(measure, rate, _BASELINE, peer_rate)


def _scikit_learn_seconds(experiment: Experiment, address: str, kafka_topic: str) -> float:
    """The CPU time of one pass by scikit-learn, which is given its vocabulary in advance."""
    corpus = experiment.corpus
    vectorizer = count_vectorizer().set_params(vocabulary=corpus.words)
    lda = scikit_learn_model(experiment)
    lda.partial_fit(vectorizer.transform(corpus.texts[:1]))  # so that initialising is not timed
    consumer = KafkaConsumer(bootstrap_servers=address, auto_offset_reset="earliest")
    with closing(consumer):
        consumer.assign([TopicPartition(kafka_topic, 0)])
        records = islice(consumer, len(corpus.texts))

        def learn_and_save() -> None:
            while batch := [json.loads(r.value)["text"] for r in islice(records, BATCH_SIZE)]:
                lda.partial_fit(vectorizer.transform([text or "" for text in batch]))
            np.save(experiment.scratch / "peer.npy", lda.components_)

        return cpu_seconds(learn_and_save)
