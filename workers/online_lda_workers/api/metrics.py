"""The Prometheus metrics of `serve`."""

from prometheus_client import CollectorRegistry

from online_lda_workers.runtime.metric_factory import MetricFactory
from online_lda_workers.score.metrics import ScoringMetrics


class ApiMetrics(ScoringMetrics):
    def __init__(self, registry: CollectorRegistry) -> None:
        factory = MetricFactory(registry, "online_lda_api")
        super().__init__(factory)
        self._seconds = factory.histogram(
            "request_seconds",
            "Seconds taken to answer a request to /v1 or /report.json, by route and HTTP status "
            "code.",
            "route",
            "code",
        )

    def record_request(self, route: str, code: int, seconds: float) -> None:
        self._seconds.labels(route, code).observe(seconds)
