"""The trainer's metrics of its rounds and workers."""

from prometheus_client import CollectorRegistry

from online_lda_workers.runtime.metric_factory import MetricFactory


class ClusterMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        family = MetricFactory(registry, "online_lda_cluster")
        self._workers = family.gauge(
            "workers", "The number of Dask workers that are responding and in use."
        )
        self._rounds = family.counter(
            "rounds", "Rounds (distributed steps) that have been learned."
        )
        self._retries = family.counter(
            "retries", "Times that a round was started again after a fault."
        )
        self._size = family.gauge("round_records", "The number of records in the last round.")
        self._bytes = family.gauge(
            "model_bytes",
            "The size in bytes of the model parameters that were sent to each worker in the "
            "last round.",
        )
        self._seconds = family.counter(
            "worker_cpu_seconds",
            "CPU seconds used by the workers' tasks, by stage: read (fetching, parsing and "
            "tokenising) or e_step.",
            "stage",
        )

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
