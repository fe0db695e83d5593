"""The metrics of `score` and `serve`. Their names are not the trainer's, so jobs need no labels."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import get_args

from prometheus_client import CollectorRegistry

from online_lda._internal.models import Header
from online_lda._internal.records import Status
from online_lda_workers.io.kafka.metrics import KafkaMetrics
from online_lda_workers.runtime.metric_factory import MetricFactory


class ScoringMetrics:
    def __init__(self, family: MetricFactory) -> None:
        documents = family.counter(
            "documents",
            "Documents that have been given a result, by the result's status.",
            "status",
        )
        self._by_status = {status: documents.labels(status) for status in get_args(Status)}
        self._snapshot = family.gauge(
            "snapshot", "The serial number of the snapshot that is used for scoring."
        )
        self._made_at = family.gauge(
            "snapshot_timestamp_seconds",
            "The Unix time at which the snapshot that is used for scoring was saved.",
        )

    def scored(self, statuses: Mapping[str, int]) -> None:
        for status, count in statuses.items():
            self._by_status[status].inc(count)

    def using(self, header: Header) -> None:
        self._snapshot.set(header.snapshot)
        self._made_at.set(header.created.timestamp())


class ScorerMetrics(ScoringMetrics):
    def __init__(self, registry: CollectorRegistry) -> None:
        super().__init__(family := MetricFactory(registry, "online_lda_scorer"))
        self._seconds = family.seconds(
            "batch_seconds", "Seconds taken to parse and score the records of one poll."
        )
        self.kafka = KafkaMetrics(family)

    def scoring(self) -> AbstractContextManager[object]:
        return self._seconds.time()
