"""Our reader of fetched batches against kafka-python's own, on random logs."""

import inspect
import random
import re
import struct
from types import FunctionType

import numba
import numpy as np
import pytest
from kafka import TopicPartition
from kafka.consumer.fetcher import Fetcher
from kafka.errors import CorruptRecordError, UnsupportedCodecError
from kafka.record import MemoryRecords
from kafka.record.default_records import DefaultRecordBatchBuilder
from kafka.record.legacy_records import LegacyRecordBatchBuilder
from kafka.record.util import calc_crc32c

from online_lda_workers.io.kafka import record_kernels
from online_lda_workers.io.kafka.record_batches import AbortedTransaction, FetchedRecords

READ_COMMITTED = inspect.getmodule(Fetcher).IsolationLevel.READ_COMMITTED
LOG_APPEND_TIME, CONTROL = 0x08, 0x20


def some_bytes(rng):
    size = rng.choice([None, 0, 1, 63, 64, 200, 8191, 8192])  # where a varint gains a byte
    return None if size is None else rng.randbytes(size)


def with_checksum(batch):
    struct.pack_into(">I", batch, 17, calc_crc32c(bytes(batch[21:])))
    return bytes(batch)


def new_batch(offset, records, *, codec=0, epoch=0, producer=-1, flags=0, n_removed=0):
    """`records` have an offset's delta, a timestamp, a key, a value and headers."""
    is_transactional = producer >= 0
    sequence = 0 if is_transactional else -1
    builder = DefaultRecordBatchBuilder(
        2, codec, is_transactional, producer, sequence, sequence, 2**30
    )
    for record in records:
        builder.append(*record)
    batch = builder.build()
    struct.pack_into(">q", batch, 0, offset)
    struct.pack_into(">i", batch, 12, epoch)
    batch[22] |= flags
    struct.pack_into(">i", batch, 23, records[-1][0] + n_removed)
    return with_checksum(batch)


def old_batch(rng, offset, n_records):
    magic = rng.choice([0, 1])
    codec = rng.choice([0, 1, 2])
    builder = LegacyRecordBatchBuilder(magic, codec, 2**30)
    first = 0 if magic and codec else offset  # those offsets are relative
    for number in range(n_records):
        builder.append(first + number, rng.randrange(2**41), some_bytes(rng), some_bytes(rng))
    batch = builder.build()
    if codec:
        struct.pack_into(">q", batch, 0, offset + n_records - 1)
    return bytes(batch)


def random_log(rng):
    """Return a log's bytes and its aborted transactions."""
    batches, aborted, begun, offset, epoch = [], [], {}, 0, 0
    for _ in range(rng.choice([0, 0, 2])):
        batches.append(old_batch(rng, offset, n_records := rng.randint(1, 4)))
        offset += n_records
    for _ in range(rng.randint(1, 10)):
        producer, epoch = rng.choice([-1, 7, 8]), epoch + rng.choice([0, 0, 1])
        if producer in begun and rng.random() < 0.6:
            commits, first = rng.choice([0, 1]), begun.pop(producer)
            aborted += [] if commits else [AbortedTransaction(first, producer)]
            marker = 0, 5, struct.pack(">hh", 0, commits), b"", []
            batches.append(
                new_batch(offset, [marker], epoch=epoch, producer=producer, flags=CONTROL)
            )
            offset += 1
            continue
        if producer >= 0:
            begun.setdefault(producer, offset)
        deltas = sorted(rng.sample(range(rng.choice([6, 9000])), rng.randint(1, 6)))
        records = [
            (
                delta,
                rng.randrange(2**41),
                some_bytes(rng),
                some_bytes(rng) if rng.random() < 0.5 else b"oil " * 50,  # which compresses
                [(rng.choice(["", "é"]), some_bytes(rng)) for _ in range(rng.choice([0, 0, 2]))],
            )
            for delta in deltas
        ]
        options = {"codec": rng.randrange(5), "flags": rng.choice([0, LOG_APPEND_TIME])}
        n_removed = rng.choice([0, 0, 3])  # by compaction, from the batch's end
        batches.append(
            new_batch(
                offset, records, epoch=epoch, producer=producer, n_removed=n_removed, **options
            )
        )
        offset += deltas[-1] + n_removed + 1
    return b"".join(batches), aborted


def theirs(data, offset=0, aborted=()):
    """The records, and the position after them, or None if the rest is damaged."""
    reader = Fetcher.PartitionRecords(
        offset,
        TopicPartition("docs", 0),
        MemoryRecords(data),
        isolation_level=READ_COMMITTED,
        aborted_transactions=aborted,
    )
    found = []
    try:
        while reader:
            found += [
                (r.offset, r.leader_epoch, r.timestamp, r.key, r.value, list(r.headers))
                for r in reader.take(1)
            ]
    except Exception:  # noqa: BLE001  (it passes on each codec's own errors)
        return found, None
    return found, (max(offset, reader.next_fetch_offset), reader.leader_epoch)


def ours(data, offset=0, aborted=(), n_records=3):
    reader, found = FetchedRecords(data, "docs/0", offset, -1, aborted), []
    try:
        while not reader.is_finished:
            taken = reader.take(n_records)
            assert len(taken) <= n_records
            found += [(r.number, r.epoch, r.timestamp, r.key, r.value, [*r.headers]) for r in taken]
            # A reader that starts again from the position gets each record once.
            assert not taken or taken[-1].number < reader.offset
            later = FetchedRecords(data, "docs/0", offset, -1, aborted).take(len(found) + 1)
            assert all(record.number >= reader.offset for record in later[len(found) :])
    except (CorruptRecordError, UnsupportedCodecError):
        return found, None
    return found, (reader.offset, reader.epoch)


def test_whole_and_truncated_fetches_give_what_kafka_python_gives():
    n_compared = 0
    for seed in range(250):
        rng = random.Random(seed)
        data, aborted = random_log(rng)
        data = data[: rng.choice([len(data), rng.randrange(len(data))])]
        offset = rng.choice([0, rng.randrange(8)])
        records, position = expected = theirs(data, offset, aborted)
        assert position is not None, seed
        assert ours(data, offset, aborted, rng.choice([1, 3, 100])) == expected, seed
        n_compared += len(records)
    assert n_compared > 1500


def test_a_damaged_batch_raises_after_the_records_before_it():
    for seed in range(300):
        rng = random.Random(seed)
        good = new_batch(0, [(0, 1, None, b"oil", [])])
        damaged = bytearray(new_batch(1, [(0, 1, b"k", b"gas " * 30, [])], codec=seed % 5))
        damaged[rng.randrange(17, len(damaged))] ^= 1 << rng.randrange(8)
        expected = [(0, 0, 1, None, b"oil", [])], None
        assert ours(good + damaged) == theirs(good + bytes(damaged)) == expected, seed


def test_damage_under_a_right_checksum_is_found_as_kafka_python_finds_it():
    n_refused = 0
    for seed in range(1500):
        rng = random.Random(seed)
        records = [(n, 9, b"k", b"ab" * 9, [("h", b"v"), ("i", None)][:n]) for n in range(3)]
        batch = bytearray(new_batch(0, records, codec=rng.choice([0, 0, 0, 1, 2, 3, 4])))
        batch[rng.randrange(57, len(batch))] ^= 1 << rng.randrange(7)  # the count, or a record
        (expected, position), data = theirs(with_checksum(batch)), with_checksum(batch)
        reader = FetchedRecords(data, "docs/0", 0, -1)
        if position is None:
            n_refused += 1
            with pytest.raises(CorruptRecordError, match="docs/0 at offset 0 is damaged"):
                reader.take(10)
        else:
            found = [(r.number, r.timestamp, r.key, r.value, [*r.headers]) for r in reader.take(10)]
            assert [r for r in found if r[0] >= 0] == [
                (r[0], *r[2:]) for r in expected if r[0] >= 0
            ], seed
    assert 300 < n_refused < 1200


@pytest.mark.parametrize("length", [-12, -1, 0, 20])
def test_a_batch_that_is_too_short_for_its_header_is_refused(length):
    batch = bytearray(new_batch(0, [(0, 1, None, b"oil", [])]))
    struct.pack_into(">i", batch, 8, length)
    assert ours(bytes(batch)) == ([], None)


def test_an_unknown_codec_is_named():
    batch = new_batch(0, [(0, 1, None, b"oil", [])], flags=7)
    with pytest.raises(UnsupportedCodecError, match="docs/0 has the unknown codec 7"):
        FetchedRecords(batch, "docs/0", 0, -1).take(1)


def test_a_header_whose_name_is_not_utf8_does_not_block_the_partition():
    batch = new_batch(0, [(0, 1, None, b"oil", [("cafe", b"v")]), (1, 1, None, b"gas", [])])
    batch = with_checksum(bytearray(batch.replace(b"cafe", "café".encode("latin-1"))))
    records = [(0, 0, 1, None, b"oil", [("caf\ufffd", b"v")]), (1, 0, 1, None, b"gas", [])]
    assert ours(batch) == (records, (2, 0))


def test_a_marker_that_compaction_has_emptied_is_passed_over():
    marker = bytearray(new_batch(4, [(0, 1, bytes(4), b"", [])], producer=7, flags=CONTROL)[:61])
    struct.pack_into(">i", marker, 8, 49)
    struct.pack_into(">i", marker, 57, 0)
    assert ours(with_checksum(marker)) == ([], (5, 0))


def test_the_fetcher_uses_only_what_our_reader_offers():
    """If this fails, read the new fetcher, and adapt `_PartitionRecords` in workarounds.py."""
    source = inspect.getsource(Fetcher).partition("class PartitionRecords")[0]
    used = set(re.findall(r"\b(?:part|parked|\w*(?:partition|parsed)_records)\.(\w+)", source))
    offered = {
        "topic_partition",
        "next_fetch_offset",
        "leader_epoch",
        "bytes_read",
        "take",
        "drain",
    }
    assert used - {"pop", "values", "clear"} == offered  # those three are a dict's
    assert "self.PartitionRecords(fetch_offset, tp, records," in source
    assert list(inspect.signature(Fetcher.PartitionRecords).parameters) == [
        *("fetch_offset", "tp", "records", "key_deserializer", "value_deserializer", "check_crcs"),
        *("isolation_level", "aborted_transactions", "metric_aggregator", "on_drain"),
    ]


def test_the_kernel_reads_nothing_outside_the_batch():
    """A copy that is compiled to check its indices must raise nothing, and agree."""
    records = [(n, 9, b"k", b"ab" * 40, [("h", b"v"), ("i", None)][:n]) for n in range(3)]
    whole, rng = new_batch(0, records)[61:], random.Random(0)
    checked = numba.njit(boundscheck=True)
    scope = {**vars(record_kernels)}
    for name in "_varint", "_span", "locate_fields":
        scope[name] = checked(FunctionType(scope[name].py_func.__code__, scope))
    for _ in range(5000):
        body = bytearray(whole[: rng.choice([len(whole), rng.randrange(len(whole))])])
        at, junk = rng.randrange(len(whole)), rng.choices(b"\0\1\x7f\x80\xfe\xff\xff\xff", k=11)
        body[at : at + rng.randrange(3)] = junk[: rng.randrange(12)]
        array, table = np.frombuffer(bytes(body), np.uint8), np.zeros((3, 7), np.int64)
        is_whole = scope["locate_fields"](array, table)
        assert record_kernels.locate_fields(array, table) == is_whole
        assert not is_whole or 0 <= table[:, 2:].min() <= table[:, 2:].max() <= len(body)
