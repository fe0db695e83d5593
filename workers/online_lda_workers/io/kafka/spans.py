"""Divides topics into spans of offsets, for workers to fetch."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from kafka import TopicPartition

from online_lda_workers.io.kafka.source import KafkaSource
from online_lda_workers.io.kafka.topic_logs import pass_gap
from online_lda_workers.io.source import Lag, Poll

_SHORTEST = 256  # offsets. A fetch brings about as many whatever is wanted of it.


class Span(NamedTuple):
    partition: TopicPartition
    identity: str  # of the topic
    start: int
    stop: int


class SpanSource(KafkaSource):
    """It follows the topics as any source does, but fetches no record."""

    _turn = 0  # the partition that comes first, when there are too many for each to have a span

    @property
    def has_an_end(self) -> bool:
        return self._reading.until_end

    def n_unclaimed(self) -> int:
        return sum(self._backlogs().values())

    def claim(self, n_offsets: int) -> tuple[list[Span], Poll]:
        """Each partition gives in proportion to its backlog, so that a round is a fair mixture.

        The poll says where the streams stand once the spans are learned.
        """
        backlogs, spans = list(self._backlogs().items()), []
        fraction = n_offsets / max(self.n_unclaimed(), 1)
        first = self._turn % max(len(backlogs), 1)
        for partition, backlog in chain(backlogs[first:], backlogs[:first]):
            if size := min(max(int(fraction * backlog) + 1, _SHORTEST), backlog, n_offsets):
                at = self._next[partition]
                spans.append(Span(partition, at.identity, at.offset, at.offset + size))
                self._advance(partition, at.offset + size)
                n_offsets, self._turn = n_offsets - size, self._turn + 1
        return spans, self._handed_over([])

    def look_again(self) -> bool:
        """At the topics and their ends. Returns whether the broker answers."""
        with self.cluster.errors("read"):
            self._logs.refresh(lambda: None)
        return self.reachable

    def lag_before(self, unlearned: Iterable[Span]) -> dict[tuple[str, int], Lag]:
        """The spans are in the order of their claims."""
        offsets = {partition: at.offset for partition, at in self._next.items()}
        return self._logs.lag(offsets | {span.partition: span.start for span in [*unlearned][::-1]})

    def note_fetched(self, timestamps: dict[TopicPartition, float]) -> None:
        self._logs.unread_since |= {p: when for p, when in timestamps.items() if when > 0}

    def pass_gap(self, what: str) -> None:
        pass_gap(what, self._reading.skip_gaps)

    def _is_past_the_end(self) -> bool:
        return any(at.offset > self._logs.ends[partition] for partition, at in self._next.items())

    def _backlogs(self) -> dict[TopicPartition, int]:
        ends = self._stop_at if self._reading.until_end else self._logs.ends
        return {p: n for p, at in self._next.items() if (n := ends.get(p, 0) - at.offset) > 0}


def split_spans(spans: Iterable[Span], n_parts: int) -> list[list[Span]]:
    """Into parts of equal numbers of offsets, in order."""
    spans, parts, room = list(spans), list[list[Span]](), 0
    size = -(-sum(span.stop - span.start for span in spans) // n_parts)
    for span in spans:
        while span.start < span.stop:
            if not room:
                parts.append([])
                room = size
            stop = min(span.stop, span.start + room)
            parts[-1].append(span._replace(stop=stop))
            span, room = span._replace(start=stop), room - (stop - span.start)
    return parts
