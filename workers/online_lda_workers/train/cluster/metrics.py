"""The trainer's metrics of its rounds and workers."""

from prometheus_client import CollectorRegistry

from online_lda_workers.runtime.metric_factory import MetricFactory


class ClusterMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        family = MetricFactory(registry, "online_lda_cluster")
        self._workers = family.gauge("workers", "Those that answer.")
        self._rounds = family.counter("rounds", "Rounds learned.")
        self._retries = family.counter("retries", "Times that a round was started again.")
        self._size = family.gauge("round_records", "In the last round.")
        self._bytes = family.gauge("model_bytes", "Sent to each worker in the last round.")
        self._seconds = family.counter("worker_cpu_seconds", "In tasks' threads.", "stage")

    def manned(self, n_workers: int) -> None:
        self._workers.set(n_workers)

    def retried(self) -> None:
        self._retries.inc()

    def learned(self, n_records: int, read: float, e_step: float, n_bytes: int) -> None:
        self._rounds.inc()
        self._size.set(n_records)
        self._bytes.set(n_bytes)
        self._seconds.labels("read").inc(read)
        self._seconds.labels("e_step").inc(e_step)
