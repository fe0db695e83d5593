"""Copies records from files to a Kafka topic."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from online_lda._internal.errors import InputError
from online_lda._internal.records import Message, MessageParser, Record
from online_lda_workers.io.reading import read_all
from online_lda_workers.io.sink import Sink
from online_lda_workers.io.source import Source
from online_lda_workers.runtime.console import ShowProgress

log = logging.getLogger(__name__)

_PROBLEMS_LOGGED = 3


@dataclass(slots=True)
class FeedCounts:
    sent: int = 0
    malformed: int = 0  # sent unchanged, for the trainer to count and keep as dead letters
    left_out: int = 0


def feed_records(
    sources: Sequence[Source],
    parser: MessageParser,
    sink: Sink,
    show: ShowProgress,
    should_stop: Callable[[], bool],
) -> FeedCounts:
    """Send every record that is not blank, keyed by its id, and wait until all are confirmed."""
    counts = FeedCounts()
    try:
        for record in read_all(sources, should_stop):
            if record.value and record.value.strip():
                _send(record, parser, sink, counts)
            show(lambda: f"{counts.sent:,} records sent")
    finally:
        sink.confirm()
    return counts


def _send(record: Record, parser: MessageParser, sink: Sink, counts: FeedCounts) -> None:
    try:
        sink.send(*_value_and_key(record, parser, counts))
    except InputError as error:
        counts.left_out += 1
        if counts.left_out <= _PROBLEMS_LOGGED:
            log.warning("%s was not sent: %s", record.place, error)
    else:
        counts.sent += 1


def _value_and_key(
    record: Record, parser: MessageParser, counts: FeedCounts
) -> tuple[bytes, bytes | None]:
    """Encode a record so that the trainer can read it without any input options.

    Raises `InputError` for a malformed record that cannot be sent unchanged.
    """
    value = record.value or b""
    sends_unchanged = parser.has_no_options and not (record.message or record.problem)
    if not sends_unchanged:
        parsed = parser.parse(record)  # also checks the counts, because JSON has no NaN
        if parsed.error:  # if sent unchanged, the trainer might misread it and learn it
            raise InputError(parsed.error)
        return parsed.message.encode(), _key(parsed.message)
    try:
        return value, _key(parser.message(record))
    except InputError as error:
        counts.malformed += 1
        if counts.malformed <= _PROBLEMS_LOGGED:
            log.warning("%s: %s", record.place, error)
        return value, None


def _key(message: Message) -> bytes | None:
    return message.id.encode() if message.id else None
