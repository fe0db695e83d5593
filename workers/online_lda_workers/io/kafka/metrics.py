"""How a reader of Kafka is keeping up."""

from collections.abc import Mapping
from math import nan

from online_lda_workers.io.source import Lag
from online_lda_workers.runtime.metric_factory import MetricFactory


class KafkaMetrics:
    def __init__(self, family: MetricFactory) -> None:
        place = "topic", "partition"
        self._lag = family.gauge(
            "kafka_lag_records",
            "The number of offsets between this process and the end of each Kafka partition "
            "that it reads.",
            *place,
        )
        self._oldest = family.gauge(
            "kafka_oldest_unread_timestamp_seconds",
            "The approximate Unix time of a partition's oldest unread record: the timestamp of "
            "the last record fetched, or else when the lag was first seen. NaN if there is no "
            "lag.",
            *place,
        )
        self._reachable = family.gauge(
            "kafka_up", "0 while this process is waiting for a Kafka broker, and otherwise 1."
        )
        self._heartbeat = family.gauge(
            "last_poll_timestamp_seconds",
            "The Unix time at which this process last polled for input or tried to reach a "
            "broker. It advances on an idle stream too. NaN before the first poll, as in a "
            "standby trainer.",
        )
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
