"""The trainer's Prometheus metrics for rounds and workers."""

from prometheus_client import CollectorRegistry

from online_lda_workers.runtime.metric_factory import MetricFactory


class ClusterMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        factory = MetricFactory(registry, "online_lda_cluster")
        self._workers = factory.gauge(
            "workers", "The number of Dask workers that are responding and in use."
        )
        self._rounds = factory.counter(
            "rounds", "Rounds (distributed steps) that have been learned."
        )
        self._retries = factory.counter(
            "retries", "Times that a round was started again after a fault."
        )
        self._size = factory.gauge("round_records", "The number of records in the last round.")
        self._bytes = factory.gauge(
            "model_bytes",
            "The size in bytes of the model parameters that were sent to each worker in the "
            "last round.",
        )
        self._seconds = factory.counter(
            "worker_cpu_seconds",
            "CPU seconds used by the workers' tasks, by stage: read (fetching, parsing and "
            "tokenising) or e_step.",
            "stage",
        )

    def set_workers(self, n_workers: int) -> None:
        self._workers.set(n_workers)

    def count_retry(self) -> None:
        self._retries.inc()

    def record_round(
        self, n_records: int, read_seconds: float, e_step_seconds: float, n_bytes: int
    ) -> None:
        self._rounds.inc()
        self._size.set(n_records)
        self._bytes.set(n_bytes)
        self._seconds.labels("read").inc(read_seconds)
        self._seconds.labels("e_step").inc(e_step_seconds)
