"""Creates Prometheus metrics that share a registry and a name prefix."""

from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

_BUCKET_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


@dataclass(frozen=True, slots=True)
class MetricFactory:
    registry: CollectorRegistry
    prefix: str = "online_lda"

    def counter(self, name: str, help: str, *labels: str) -> Counter:
        return Counter(name, help, labels, self.prefix, registry=self.registry)

    def gauge(self, name: str, help: str, *labels: str) -> Gauge:
        return Gauge(name, help, labels, self.prefix, registry=self.registry)

    def histogram(self, name: str, help: str, *labels: str) -> Histogram:
        """Create a histogram of durations in seconds."""
        return Histogram(
            name, help, labels, self.prefix, registry=self.registry, buckets=_BUCKET_SECONDS
        )
