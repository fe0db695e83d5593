"""Copies records from files to a topic."""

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
class Fed:
    sent: int = 0
    malformed: int = 0  # sent as they are, for the trainer to count and keep as dead letters
    left_out: int = 0


def feed_records(
    sources: Sequence[Source],
    parser: MessageParser,
    sink: Sink,
    show: ShowProgress,
    should_stop: Callable[[], bool],
) -> Fed:
    """Every record that is not blank, keyed by its id. Returns once all are confirmed."""
    fed = Fed()
    try:
        for record in read_all(sources, should_stop):
            if record.value and record.value.strip():
                _send(record, parser, sink, fed)
            show(lambda: f"{fed.sent:,} records sent")
    finally:
        sink.confirm()
    return fed


def _send(record: Record, parser: MessageParser, sink: Sink, fed: Fed) -> None:
    try:
        sink.send(*_message(record, parser, fed))
    except InputError as error:
        fed.left_out += 1
        if fed.left_out <= _PROBLEMS_LOGGED:
            log.warning("%s was not sent: %s", record.place, error)
    else:
        fed.sent += 1


def _message(record: Record, parser: MessageParser, fed: Fed) -> tuple[bytes, bytes | None]:
    """The value and key, such that the trainer needs none of the options that we were given."""
    value = record.value or b""
    as_it_is = parser.has_no_options and not (record.message or record.problem)
    if not as_it_is:
        parsed = parser.parse(record)  # which also checks the counts, since JSON has no NaN
        if parsed.error:  # the trainer might read it differently, and learn it
            raise InputError(parsed.error)
        return parsed.message.encode(), _key(parsed.message)
    try:
        return value, _key(parser.message(record))
    except InputError as error:
        fed.malformed += 1
        if fed.malformed <= _PROBLEMS_LOGGED:
            log.warning("%s: %s", record.place, error)
        return value, None


def _key(message: Message) -> bytes | None:
    return message.id.encode() if message.id else None
