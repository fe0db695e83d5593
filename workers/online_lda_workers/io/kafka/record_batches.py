"""Turns the bytes of one partition's fetch into records, several times as fast as kafka-python.

The format is in https://kafka.apache.org/documentation/#recordbatch. kafka-python still supplies
the codecs and the checksum, and reads the formats from before Kafka 0.11.
"""

import struct
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from kafka import codec
from kafka.errors import CorruptRecordError, UnsupportedCodecError
from kafka.record import MemoryRecords
from kafka.record.util import calc_crc32c, decode_varint

from online_lda._internal.records import Header, Record
from online_lda_workers.io.kafka.record_kernels import MIN_RECORD_BYTES, N_COLUMNS, locate_fields

_PREFIX = struct.Struct(">qiib")  # in every format: offset, length, (leader epoch), magic
_UNCOUNTED_BYTES = 12  # the offset and the length, which the length leaves out
# Checksum, attributes, last offset's delta, first and latest timestamp, producer, record count.
_HEADER = struct.Struct(">17xIhiqqq6xi")
_CHECKED_FROM = 21  # the first byte that the checksum covers
_CODEC, _LOG_APPEND_TIME, _TRANSACTIONAL, _CONTROL = 0x07, 0x08, 0x10, 0x20  # of the attributes
_ABORT = b"\0\0"  # the type in a control record's key, after its version
_DECOMPRESS: dict[int, Callable[[bytes], bytes]] = {
    1: codec.gzip_decode,
    2: codec.snappy_decode,
    3: codec.lz4_decode,
    4: codec.zstd_decode,
}

_Batch = tuple[list[Record], int, int]  # the records to deliver, the next offset, the leader epoch


class AbortedTransaction(NamedTuple):
    first_offset: int
    producer_id: int


class FetchedRecords:
    """The records of one partition's fetch, from `offset` on. A batch is decoded when it is due.

    `aborted` has the transactions to leave out. `offset` and `epoch` follow what has been taken,
    and pass over the offsets that transactions and compaction leave without a record.
    """

    def __init__(
        self,
        data: bytes,
        stream: str,
        offset: int,
        epoch: int,
        aborted: Iterable[AbortedTransaction] = (),
        verifies: bool = True,
    ) -> None:
        self.offset, self.epoch = offset, epoch
        self.is_finished = False
        self._stream, self._verifies = stream, verifies
        self._aborted_later = sorted(aborted, reverse=True)
        self._aborted_producers: set[int] = set()  # whose open transaction will be aborted
        self._batches = self._read_batches(data)
        self._rest: _Batch | None = None  # of a batch that has been taken in part
        self._error: Exception | None = None

    def take(self, n_records: int) -> list[Record]:
        """Return up to so many records. A damaged batch raises once those before it are taken."""
        taken: list[Record] = []
        while (room := n_records - len(taken)) and (batch := self._next_batch()):
            records, offset, self.epoch = batch
            if len(records) > room:
                records, self._rest = records[:room], (records[room:], offset, self.epoch)
                offset = records[-1].number + 1
            taken += records
            self.offset = max(self.offset, offset)
        if self._error and not taken:
            raise self._error
        return taken

    def _next_batch(self) -> _Batch | None:
        batch, self._rest = self._rest, None
        try:
            batch = batch or next(self._batches, None)
        except (CorruptRecordError, UnsupportedCodecError) as error:
            self._error = error
        self.is_finished = not (batch or self._error)
        return batch

    def _read_batches(self, data: bytes) -> Iterator[_Batch]:
        """Yield the whole batches. A broker may cut the last one short, and sends it again."""
        view, start = memoryview(data), 0
        while start + _PREFIX.size <= len(data):
            first_offset, length, epoch, magic = _PREFIX.unpack_from(data, start)
            if (end := start + _UNCOUNTED_BYTES + length) > len(data):
                return
            try:
                if end < start + _PREFIX.size:
                    raise ValueError(f"its length is {length}")
                if magic < 2:
                    records, next_offset = self._read_old_batch(data[start:end])
                    epoch = self.epoch
                else:
                    records, next_offset = self._read_batch(view[start:end], first_offset, epoch)
            except (UnsupportedCodecError, MemoryError):
                raise
            except Exception as error:  # noqa: BLE001  (each codec has errors of its own)
                place = f"{self._stream} at offset {first_offset}"
                raise CorruptRecordError(f"the batch of {place} is damaged: {error}") from None
            if records and records[0].number < self.offset:  # a fetch starts at a batch's start
                records = [record for record in records if record.number >= self.offset]
            yield records, next_offset, epoch
            start = end

    def _read_batch(
        self, batch: memoryview, first_offset: int, epoch: int
    ) -> tuple[list[Record], int]:
        """Return the records to deliver, and the offset after the batch."""
        checksum, attributes, last_delta, first_time, latest_time, producer, n_records = (
            _HEADER.unpack_from(batch)
        )
        if self._verifies and calc_crc32c(batch[_CHECKED_FROM:]) != checksum:
            raise ValueError("its checksum is wrong")
        next_offset = first_offset + last_delta + 1  # even if compaction has removed that record
        while self._aborted_later and self._aborted_later[-1].first_offset < next_offset:
            self._aborted_producers.add(self._aborted_later.pop().producer_id)
        is_aborted = attributes & _TRANSACTIONAL and producer in self._aborted_producers
        if is_aborted and not attributes & _CONTROL:
            return [], next_offset
        body = bytes(batch[_HEADER.size :])
        if codec_id := attributes & _CODEC:
            if codec_id not in _DECOMPRESS:
                raise UnsupportedCodecError(f"{self._stream} has the unknown codec {codec_id}")
            body = _DECOMPRESS[codec_id](body)
        times = (latest_time, 0) if attributes & _LOG_APPEND_TIME else (first_time, 1)
        records = _read_records(body, n_records, self._stream, first_offset, epoch, *times)
        if not attributes & _CONTROL:
            return records, next_offset
        # Compaction may have removed a marker's record.
        if records and (records[0].key or b"")[2:4] == _ABORT:
            self._aborted_producers.discard(producer)
        return [], next_offset

    def _read_old_batch(self, data: bytes) -> tuple[list[Record], int]:
        batch, records = MemoryRecords(data).next_batch(), []
        if self._verifies and not batch.validate_crc():
            raise ValueError("its checksum is wrong")
        for old in batch:
            if self._verifies and not old.validate_crc():
                raise ValueError(f"the checksum of offset {old.offset} is wrong")
            place = self._stream, old.offset, None, "/"
            records.append(
                Record(old.value, old.key, *place, timestamp=old.timestamp, epoch=self.epoch)
            )
        return records, records[-1].number + 1


def _read_records(
    body: bytes,
    n_records: int,
    stream: str,
    first_offset: int,
    epoch: int,
    base_time: int,
    time_scale: int,
) -> list[Record]:
    """Decode a batch's records. `time_scale` is 0 if the broker's time replaces their own."""
    if not 0 <= n_records <= len(body) // MIN_RECORD_BYTES:
        raise ValueError(f"it claims to have {n_records} records")
    table = np.empty((n_records, N_COLUMNS), np.int64)
    if not locate_fields(np.frombuffer(body, np.uint8), table):
        raise ValueError("the sizes of its records are wrong")
    return [
        Record(
            body[value_at:value_end] if value_at else None,
            body[key_at:key_end] if key_at else None,
            stream,
            first_offset + offset,
            None,
            "/",
            timestamp=base_time + time_scale * time,
            headers=_read_headers(body, headers_at) if headers_at else (),
            epoch=epoch,
        )
        for time, offset, key_at, key_end, value_at, value_end, headers_at in table.tolist()
    ]


def _read_bytes(body: bytes, at: int) -> tuple[bytes | None, int]:
    """Return the bytes that follow their length at `at`, and the place after them."""
    length, at = decode_varint(body, at)
    return (None, at) if length < 0 else (body[at : at + length], at + length)


def _read_headers(body: bytes, at: int) -> list[Header]:
    n_headers, at = decode_varint(body, at)
    headers = []
    for _ in range(n_headers):
        name, at = _read_bytes(body, at)
        value, at = _read_bytes(body, at)
        # A name should be UTF-8, but a producer may write any bytes, and the record is still whole.
        headers.append(((name or b"").decode(errors="replace"), value))
    return headers
