"""Works around the faults of kafka-python, and holds every use of its private parts.

Each fault is in versions 3.0.13 and before. `tests/broker/test_workarounds.py` has a test for each,
which fails once kafka-python is fixed.
"""

import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka import errors as kafka_errors
from kafka.coordinator.consumer import ConsumerCoordinator
from kafka.net.connection import SaslReauthenticator
from kafka.net.inet import KafkaNetSocket
from kafka.net.manager import KafkaConnectionManager
from kafka.net.transport import KafkaSSLTransport, KafkaTCPTransport
from kafka.protocol.schemas import StructField

from online_lda._internal.records import Record

_RECEIVE_BYTES = 2**20


def _lock_decoder_compilation() -> None:
    """Fault: two threads that compile a response's decoder at once can cache a broken one."""
    lock, original = threading.RLock(), StructField.compiled_decode_from

    def locked(*args: Any, **options: Any) -> Any:
        with lock:
            return original(*args, **options)

    StructField.compiled_decode_from = locked


def _keep_committed_epochs() -> None:
    """Fault: a member drops the leader epoch of a committed offset, and so misses a truncation."""

    async def seek_to_committed(self: Any, timeout_ms: float | None = None) -> bool:
        unplaced = set(self._subscription.missing_fetch_positions())
        try:
            committed = await self.fetch_committed_offsets_async(unplaced, timeout_ms=timeout_ms)
        except kafka_errors.KafkaTimeoutError:
            return False
        for partition, position in committed.items():
            self._subscription.seek(partition, position)
        return True

    ConsumerCoordinator.refresh_committed_offsets_if_needed_async = seek_to_committed


def _wait_for_unknown_brokers() -> None:
    """Fault: a request for a broker that has only just joined the cluster is a fatal error."""
    original = KafkaConnectionManager.get_connection

    def get_connection(self: Any, node_id: Any, *args: Any, **options: Any) -> Any:
        try:
            return original(self, node_id, *args, **options)
        except kafka_errors.UnknownBrokerIdError:
            self.cluster.request_update()
            raise kafka_errors.NodeNotReadyError(node_id) from None

    KafkaConnectionManager.get_connection = get_connection


def _finish_every_join() -> None:
    """Fault: a member hangs for good if a join for a new topic or partition outlasts one poll."""
    original = ConsumerCoordinator.join_group_async

    async def join(self: Any, timeout_ms: float | None = None) -> Any:
        self.rejoin_needed = self.need_rejoin()  # which would turn false during the join
        return await original(self, timeout_ms=timeout_ms)

    ConsumerCoordinator.join_group_async = join


def _retry_after_early_reset() -> None:
    """Fault: a reset just before the TLS handshake is a bare `OSError`, which nothing retries."""
    original = KafkaConnectionManager._build_transport

    async def build_transport(self: Any, *args: Any, **options: Any) -> Any:
        try:
            return await original(self, *args, **options)
        except OSError as error:
            raise kafka_errors.KafkaConnectionError(f"Handshake failed: {error}") from None

    KafkaConnectionManager._build_transport = build_transport


def _close_unconnected_sockets() -> None:
    """Fault: a socket that fails to connect stays open until the garbage collector finds it."""
    original = KafkaNetSocket.sock_connect

    async def sock_connect(self: Any, net: Any, sock: Any, *args: Any, **options: Any) -> Any:
        try:
            return await original(self, net, sock, *args, **options)
        except kafka_errors.KafkaError:
            sock.close()
            raise

    KafkaNetSocket.sock_connect = sock_connect


def _close_after_failed_handshake() -> None:
    """Fault: a socket whose TLS handshake fails also stays open until it is collected."""
    original = KafkaSSLTransport.handshake

    async def handshake(self: Any) -> None:
        try:
            await original(self)
        except OSError:
            self.close()
            raise

    KafkaSSLTransport.handshake = handshake


_lock_decoder_compilation()
_retry_after_early_reset()
_close_unconnected_sockets()
_close_after_failed_handshake()
_wait_for_unknown_brokers()
_finish_every_join()
_keep_committed_epochs()


def new_client(client_class: Any, settings: Mapping[str, Any]) -> Any:
    """Fault: a client whose bootstrap fails leaves three files open, and most leave a thread."""
    connections = []

    def open_connections(**config: Any) -> Any:
        connections.append(client_class.DEFAULT_CONFIG["kafka_client"](**config))
        return connections[-1]

    try:
        return client_class(**{**settings, "kafka_client": open_connections})
    except Exception:
        for opened in connections:
            opened.close()
        raise


def forbid_topic_creation(client: KafkaConsumer | KafkaProducer) -> None:
    """Fault: `allow_auto_create_topics` is ignored, so a client brings a deleted topic back."""
    cluster = client._metadata if isinstance(client, KafkaProducer) else client._cluster
    cluster.config["allow_auto_create_topics"] = False


def forget_coordinators(admin: KafkaAdminClient) -> None:
    """Fault: the admin client keeps a group's coordinator for good, even after it has moved."""
    cluster = admin._manager.cluster
    cluster._coordinators.clear()
    cluster.request_update()


def ask_brokers(admin: KafkaAdminClient, requests: Mapping[int, Any], seconds: float) -> list[Any]:
    """Send each broker its request, and return the responses that arrive in time.

    Fault: a query for the offsets of several partitions fails as a whole if one has no leader.
    """
    manager = admin._manager

    async def ask() -> list[Any]:
        deadline, responses = time.monotonic() + seconds, []
        for answer in [manager.send(request, node) for node, request in requests.items()]:
            try:
                wait_ms = max(deadline - time.monotonic(), 0) * 1000
                responses.append(await manager.wait_for(answer, wait_ms))
            except kafka_errors.RetriableError:
                continue
        if len(responses) < len(requests):
            manager.cluster.request_update()  # a broker may have a new address
        return responses

    responses: list[Any] = manager.run(ask)
    return responses


def topic_metadata(admin: KafkaAdminClient, names: Iterable[str] | None, seconds: float) -> Any:
    """As `admin.describe_topics`, which has no timeout of its own."""
    manager = admin._manager

    async def ask() -> Any:
        answer = manager.call_soon(admin._get_cluster_metadata, names)
        return (await manager.wait_for(answer, seconds * 1000))["topics"]

    return manager.run(ask)


class _PartitionRecords:
    """Presents `FetchedRecords` to the consumer's fetcher, in place of its own class of this name.

    Faults: the consumer crashes on a transaction's marker whose record compaction has removed, and
    a fetch without records erases the position's leader epoch. It is also slow.
    """

    def __init__(
        self,
        fetcher: Any,
        offset: int,
        partition: TopicPartition,
        batches: Any,
        *,
        check_crcs: bool,
        aborted_transactions: Iterable[Any] | None,  # none under read_uncommitted
        on_drain: Callable[[Any], None],
        **_: Any,
    ) -> None:
        # It imports numba, which `feed` should not wait for.
        from online_lda_workers.io.kafka.record_batches import AbortedTransaction, FetchedRecords

        self.topic_partition, self._on_drain = partition, on_drain
        self.bytes_read = batches.size_in_bytes()  # if any, other partitions are fetched first
        self._records = FetchedRecords(
            batches._buffer,
            f"{partition.topic}/{partition.partition}",
            offset,
            fetcher._subscriptions.assignment[partition].position.leader_epoch,
            [AbortedTransaction(t.first_offset, t.producer_id) for t in aborted_transactions or ()],
            check_crcs,
        )
        self._is_drained = False

    def __bool__(self) -> bool:
        return not self._is_drained

    @property
    def next_fetch_offset(self) -> int:
        return self._records.offset

    @property
    def leader_epoch(self) -> int:
        return self._records.epoch

    def take(self, n_records: int) -> list[Record]:
        records = self._records.take(n_records)
        if self._records.is_finished:
            self.drain()
        return records

    def drain(self) -> None:
        if not self._is_drained:
            self._is_drained = True
            self._on_drain(self)


def deliver_own_records(consumer: KafkaConsumer) -> None:
    """Make the consumer's `poll` return lists of `Record`, which `record_batches.py` decodes."""
    consumer._fetcher.PartitionRecords = partial(_PartitionRecords, consumer._fetcher)


def poll(
    consumer: KafkaConsumer, seconds: float, n_records: int
) -> dict[TopicPartition, list[Record]]:
    """Fault: `poll` raises if a broker dies while a member is looking for its coordinator."""
    try:
        return dict(consumer.poll(seconds * 1000, n_records))
    except kafka_errors.RetriableError:
        time.sleep(consumer.config["retry_backoff_ms"] / 1000)
        return {}


def seek(consumer: KafkaConsumer, partition: TopicPartition, offset: int, epoch: int) -> None:
    """Fault: `seek` takes no leader epoch, without which the broker cannot report a truncation."""
    consumer._subscription.seek(partition, OffsetAndMetadata(offset, "", epoch))


def positions(consumer: KafkaConsumer) -> dict[TopicPartition, OffsetAndMetadata]:
    """The consumer's positions, which pass over the offsets that have no record.

    The public `position` gives no leader epoch, and may wait or raise.
    """
    states = dict(consumer._subscription.assignment)
    return {partition: state.position for partition, state in states.items() if state.position}


def knows_topic(producer: KafkaProducer, topic: str) -> bool:
    """Whether the producer's latest metadata has the topic. `partitions_for` would wait for it."""
    return producer._metadata.partitions_for_topic(topic) is not None


def sendable_headers(headers: Sequence[tuple[str, bytes | None]]) -> list[tuple[str, bytes]]:
    """Fault: the producer refuses a header whose value is null, so that becomes empty."""
    return [(name, value or b"") for name, value in headers]


def close_producer(producer: KafkaProducer, seconds: float) -> None:
    """Fault: if the flush in `close` raises, the producer stays open, and raises again at exit."""
    producer.flush = lambda timeout: None
    producer.close(timeout=seconds)


def _receive_in_large_pieces() -> None:
    """Fault: a socket is read 4 KB at a time, and each read has to win the GIL back."""

    def receive(transport: Any) -> tuple[bytes, Exception | None]:
        try:
            data = transport._sock.recv(_RECEIVE_BYTES)  # the event loop calls again for the rest
        except (BlockingIOError, InterruptedError):
            return b"", None
        except OSError as error:
            return b"", kafka_errors.KafkaConnectionError(error)
        return data, None if data else kafka_errors.KafkaConnectionError("socket disconnected")

    KafkaTCPTransport._sock_recv = receive


_receive_in_large_pieces()


# The tests of the following faults are in `tests/broker/security/test_logins.py`.


def _keep_last_answers() -> None:
    """Fault: an answer is dropped if the broker then hangs up, as it does on refusing a login."""

    def keeping(original: Any) -> Any:
        def receive(transport: Any) -> tuple[bytes, Exception | None]:
            data, error = original(transport)
            return data, None if data else error  # the next read meets the error again

        return receive

    for transport_class in KafkaTCPTransport, KafkaSSLTransport:
        transport_class._sock_recv = keeping(transport_class._sock_recv)


def _reconnect_after_failed_reauthentication() -> None:
    """Fault: a failed re-authentication fails the waiting requests for good.

    It may only have come too late, or too soon after the last. A new login shows if it is refused.
    """
    original = SaslReauthenticator._do_reauth

    async def reauthenticate(self: Any) -> None:
        try:
            await original(self)
        except kafka_errors.BrokerResponseError as error:
            raise kafka_errors.KafkaConnectionError(type(error).__name__) from None

    SaslReauthenticator._do_reauth = reauthenticate


_keep_last_answers()
_reconnect_after_failed_reauthentication()


def watch_connections(client: Any, report: Callable[[Exception | None], None]) -> None:
    """Report how each attempt to connect ends, and back off after any failure.

    Fault: a failed login counts as a success, so a client tries again without a pause.
    """
    manager = (
        client._sender._client if isinstance(client, KafkaProducer) else client._client
    )._manager
    original = manager._connect

    async def connect(node: Any, connection: Any, **options: Any) -> None:
        await original(node, connection, **options | {"reset_backoff_on_connect": False})
        if connection.init_future.succeeded():
            manager.reset_backoff(node.node_id)
        elif not manager.connection_delay(node.node_id):
            manager.update_backoff(node.node_id)
        report(connection.init_future.exception)

    manager._connect = connect
