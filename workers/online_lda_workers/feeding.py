"""Copies records from files to a topic."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from online_lda._documents import check_document
from online_lda._errors import InputError
from online_lda._input.messages import Decoder
from online_lda_workers.console import ShowProgress
from online_lda_workers.streams import Record, Sink, Source, read_through

log = logging.getLogger(__name__)

_PROBLEMS_LOGGED = 3


@dataclass(slots=True)
class Fed:
    sent: int = 0
    malformed: int = 0  # sent as they are, for the trainer to count and keep as dead letters
    left_out: int = 0


def feed(
    sources: Sequence[Source],
    decoder: Decoder,
    sink: Sink,
    show: ShowProgress,
    should_stop: Callable[[], bool],
) -> Fed:
    """Every record that is not blank, keyed by its id. Returns once all are confirmed."""
    fed = Fed()
    try:
        for record in read_through(sources, should_stop):
            if record.value and record.value.strip():
                _send(record, decoder, sink, fed)
            show(lambda: f"{fed.sent:,} records sent")
    finally:
        sink.confirm()
    return fed


def _send(record: Record, decoder: Decoder, sink: Sink, fed: Fed) -> None:
    try:
        sink.send(*_message(record, decoder, fed))
    except InputError as error:
        fed.left_out += 1
        if fed.left_out <= _PROBLEMS_LOGGED:
            log.warning("%s was not sent: %s", record.place, error)
    else:
        fed.sent += 1


def _message(record: Record, decoder: Decoder, fed: Fed) -> tuple[bytes, bytes | None]:
    """The value and key, such that the trainer needs none of the options that we were given."""
    value = record.value or b""
    as_it_is = decoder.has_no_options and not (record.message or record.problem)
    try:
        message = record.decoded(decoder)
        if not as_it_is:
            check_document(message.document)  # JSON has no NaN
    except InputError as error:
        if not as_it_is:
            raise  # the trainer might read it differently, and learn it
        fed.malformed += 1
        if fed.malformed <= _PROBLEMS_LOGGED:
            log.warning("%s: %s", record.place, error)
        return value, None
    return value if as_it_is else message.encode(), message.id.encode() if message.id else None
