"""Makes metrics under one prefix."""

from dataclasses import dataclass

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


@dataclass(frozen=True, slots=True)
class MetricFactory:
    registry: CollectorRegistry
    prefix: str = "online_lda"

    def counter(self, name: str, text: str, *labels: str) -> Counter:
        return Counter(name, text, labels, self.prefix, registry=self.registry)

    def gauge(self, name: str, text: str, *labels: str) -> Gauge:
        return Gauge(name, text, labels, self.prefix, registry=self.registry)

    def seconds(self, name: str, text: str, *labels: str) -> Histogram:
        return Histogram(name, text, labels, self.prefix, registry=self.registry, buckets=_SECONDS)
