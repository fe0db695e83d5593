"""How a reader of Kafka is keeping up."""

from collections.abc import Mapping
from math import nan

from online_lda_workers.io.source import Lag
from online_lda_workers.runtime.metric_factory import MetricFactory


class KafkaMetrics:
    def __init__(self, family: MetricFactory) -> None:
        place = "topic", "partition"
        self._lag = family.gauge("kafka_lag_records", "Offsets not yet read.", *place)
        self._oldest = family.gauge(
            "kafka_oldest_unread_timestamp_seconds", "NaN if all have been read.", *place
        )
        self._reachable = family.gauge("kafka_up", "0 while waiting for a broker, and else 1.")
        self._heartbeat = family.gauge("last_poll_timestamp_seconds", "When input was last sought.")
        self._shown: Mapping[tuple[str, int], Lag] = {}
        self._heartbeat.set(nan)
        self._reachable.set(1)

    def alive(self) -> None:
        self._heartbeat.set_to_current_time()

    def polled(self, reachable: bool, lags: Mapping[tuple[str, int], Lag]) -> None:
        self.alive()
        self._reachable.set(reachable)
        for place in self._shown.keys() - lags.keys():  # another scorer has it now
            self._lag.remove(*place)
            self._oldest.remove(*place)
        for place, lag in lags.items():
            if lag != self._shown.get(place):
                self._lag.labels(*place).set(lag.records)
                self._oldest.labels(*place).set(lag.since or nan)
        self._shown = lags
