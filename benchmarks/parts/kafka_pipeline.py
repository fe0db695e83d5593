"""Raw text from a real Kafka broker to a saved model: against scikit-learn, and on two threads."""

import json
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from math import ceil

from kafka import KafkaConsumer, TopicPartition

from benchmarks.harness.broker import kafka_broker, produce
from benchmarks.harness.corpus import count_vectorizer
from benchmarks.harness.experiment import BATCH_SIZE, Experiment
from benchmarks.harness.long_stream import long_stream
from benchmarks.harness.processes import train_unrefined
from benchmarks.harness.table import UPPER_LIMIT, Measurement
from benchmarks.harness.threads import compare_threads, stream_length
from benchmarks.harness.timing import cpu_seconds, interleaved_medians
from benchmarks.peers.libraries import scikit_learn_model
from scripts.free_port import free_port

_REPEATS = 3  # each run takes over ten seconds
_START_UPS_PER_RUN = 14  # the long stream's intended length, as a multiple of the start-up time
_PEER_SECONDS = 6.0  # of each of scikit-learn's turns. The whole stream would take it minutes.
_BASELINE = "kafka-python, CountVectorizer and scikit-learn (fastest turn, no start-up)"


def throughput(experiment: Experiment) -> Iterator[Measurement]:
    """Measure texts per CPU second. online-lda's start-up is the time of a run on one document."""
    texts = experiment.corpus.texts
    with kafka_broker(experiment.scratch / f"kafka-{experiment.seed}") as address:

        def train(topic: str, *options: object) -> float:
            url = f"kafka://{address}/{topic}"
            return train_unrefined(experiment, url, "--until-end", *options).cpu_seconds

        produce(address, "one", texts[:1])
        produce(address, "corpus", texts)
        train("corpus")  # warms up the broker and the caches
        start_up, one_pass = interleaved_medians(
            lambda: train("one"), lambda: train("corpus"), repeats=_REPEATS
        )
        # A long run costs less for each text than a short one, hence the margin over ten.
        n_texts = len(texts) * ceil(_START_UPS_PER_RUN * start_up / max(one_pass - start_up, 0.1))
        produce(address, "long", islice(long_stream(texts, experiment.seed), n_texts))
        with closing(_ScikitLearnPipeline(experiment, address, "long", n_texts)) as peer:
            start_up, long_run, _ = interleaved_medians(
                lambda: train("one"), lambda: train("long"), peer.take_turn, repeats=_REPEATS
            )
        with_metrics = train("long", "--metrics-port", free_port())
    rates = {
        "a long stream, without start-up": n_texts / (long_run - start_up),
        "a long stream, with start-up": n_texts / long_run,
        "a long stream, with start-up and --metrics-port (one run)": n_texts / with_metrics,
        "the corpus once, with start-up": len(texts) / one_pass,
    }
    for case, rate in rates.items():
        measure = f"Texts from Kafka to a snapshot per CPU second: {case}"
        yield Measurement(measure, rate, _BASELINE, max(peer.rates))
    yield Measurement("Texts in the long stream", n_texts)
    yield Measurement("Start-up's share of the long run", start_up / long_run, UPPER_LIMIT, 0.1)


def two_threads(experiment: Experiment) -> Iterator[Measurement]:
    """Compare two threads with one, and with two independent processes, on a long topic."""
    texts = experiment.corpus.texts
    n_texts = stream_length(texts)
    with kafka_broker(experiment.scratch / f"kafka-threads-{experiment.seed}") as address:
        produce(address, "one", texts[:1])
        produce(address, "long", islice(long_stream(texts, experiment.seed), n_texts))
        long, short = (f"kafka://{address}/{topic}" for topic in ("long", "one"))
        yield from compare_threads(experiment, "Kafka", n_texts, long, short, "--until-end")


class _ScikitLearnPipeline:
    """One scikit-learn model that reads on through a topic. It gets its vocabulary in advance.

    It shares kafka-python's compiled checksum and codecs with online-lda, and saves no model.
    """

    def __init__(self, experiment: Experiment, address: str, topic: str, n_texts: int) -> None:
        corpus = experiment.corpus
        self._vectorizer = count_vectorizer().set_params(vocabulary=corpus.words)
        self._lda = scikit_learn_model(experiment)
        self._consumer = KafkaConsumer(bootstrap_servers=address, auto_offset_reset="earliest")
        self._consumer.assign([TopicPartition(topic, 0)])
        self._n_left = n_texts // BATCH_SIZE
        self._learn_batch()  # so that connecting and initialising are not timed
        self.rates: list[float] = []  # texts per CPU second, in each turn

    def take_turn(self) -> float:
        seconds, n_texts = 0.0, 0
        while seconds < _PEER_SECONDS and self._n_left:
            seconds += cpu_seconds(self._learn_batch)
            n_texts += BATCH_SIZE
        self.rates.append(n_texts / (seconds or 1))
        return self.rates[-1]

    def close(self) -> None:
        self._consumer.close()

    def _learn_batch(self) -> None:
        texts = [json.loads(record.value)["text"] for record in islice(self._consumer, BATCH_SIZE)]
        self._lda.partial_fit(self._vectorizer.transform(texts))
        self._n_left -= 1
