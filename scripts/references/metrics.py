"""The reference of the Prometheus metrics, from the classes that register them."""

from collections.abc import Iterator
from typing import Any

from prometheus_client import CollectorRegistry

from online_lda_workers.api.metrics import ApiMetrics
from online_lda_workers.score.metrics import ScorerMetrics
from online_lda_workers.train.cluster.metrics import ClusterMetrics
from online_lda_workers.train.metrics import TrainerMetrics
from scripts.references.markdown import code, prose, table

_SECTIONS = {
    "Trainer": TrainerMetrics,
    "Trainer with workers": ClusterMetrics,
    "Scorer": ScorerMetrics,
    "HTTP API": ApiMetrics,
}


class _RecordingRegistry(CollectorRegistry):
    """Keeps the metric objects, because a scrape omits labels that have no value yet."""

    def __init__(self) -> None:
        super().__init__()
        self.metrics: list[Any] = []

    def register(self, collector: Any) -> None:
        super().register(collector)
        self.metrics.append(collector)


def blocks() -> Iterator[str]:
    yield "# Metrics"
    yield (
        "[Monitor it](../guides/monitoring.md) says how to scrape and read these metrics. Each\n"
        "process also has Prometheus's standard `process_*` metrics. A trainer with workers has\n"
        "the metrics of both of the first two tables."
    )
    for title, register_metrics in _SECTIONS.items():
        registry = _RecordingRegistry()
        register_metrics(registry)
        yield f"## {title}"
        yield table(["Metric", "Type", "Labels", "Meaning"], map(_row, registry.metrics))


def _row(metric: Any) -> list[str]:
    [family] = metric.collect()
    name = family.name + ("_total" if family.type == "counter" else "")
    meaning = prose(family.documentation)
    for label in metric._labelnames:
        if values := dict.fromkeys(sample.labels[label] for sample in family.samples):
            meaning += f" {code(label)} is one of {', '.join(map(code, values))}."
    return [code(name), family.type, ", ".join(map(code, metric._labelnames)), meaning]
