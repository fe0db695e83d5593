"""Opens what a SOURCE or a DEST on the command line names."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path

from online_lda._input.entries import Layout
from online_lda._snapshots.own_labels import LABELS
from online_lda_workers.errors import ServiceError
from online_lda_workers.files import FileSink, open_file_source
from online_lda_workers.kafka.address import Address, is_address
from online_lda_workers.kafka.clients import Cluster
from online_lda_workers.kafka.config import read_config
from online_lda_workers.kafka.group import GroupSource
from online_lda_workers.kafka.reading import Reading, Start
from online_lda_workers.kafka.sink import KafkaSink
from online_lda_workers.kafka.source import KafkaSource
from online_lda_workers.streams import Sink, Source


class Endpoints:
    """What it opens is closed with `stack`."""

    def __init__(self, stack: ExitStack, kafka_config: Path | None) -> None:
        self._stack = stack
        self._config = read_config(kafka_config)

    def files(self, names: Sequence[str], layout: Layout) -> list[Source]:
        """The files among the names, in order, and each of them once."""
        distinct = {Path(name).resolve(): name for name in names if not is_address(name)}
        outer = (
            name for path, name in distinct.items() if distinct.keys().isdisjoint(path.parents)
        )
        return [open_file_source(name, layout) for name in outer]

    def topics(self, names: Sequence[str], reading: Reading, shared: bool = False) -> list[Source]:
        """One source for all the Kafka addresses among the names, if there are any.

        If it is `shared`, it joins the group and reads its part of them.
        """
        addresses = [Address.parse(name) for name in names if is_address(name)]
        if not addresses:
            return []
        if len({address.brokers for address in addresses}) > 1:
            raise ServiceError("all Kafka sources must name the same brokers.")
        topics = tuple(dict.fromkeys(topic for address in addresses for topic in address.topics))
        kind = GroupSource if shared else KafkaSource
        source: Source = kind(Cluster(addresses[0].brokers, self._config), topics, reading)
        return [self._stack.enter_context(closing(source))]

    def archive(self, names: Sequence[str], layout: Layout, start: Start) -> list[Source]:
        """Files, and topics up to the end that they have now."""
        return self.files(names, layout) + self.topics(names, Reading(start=start, until_end=True))

    def sink(
        self, name: str, partitions: int | None = None, header: bytes = b"", appends: bool = True
    ) -> Sink:
        """`partitions` is for a topic, and the other two are for a file."""
        sink: Sink
        if is_address(name):
            address = Address.parse(name)
            if len(address.topics) > 1:
                raise ServiceError(f"{name}: a destination is one topic.")
            sink = KafkaSink(Cluster(address.brokers, self._config), address.topics[0], partitions)
        else:
            sink = FileSink(None if name == "-" else Path(name), header, appends)
        return self._stack.enter_context(closing(sink))


def require_apart(sources: Sequence[str], destination: str, option: str, model: str = "") -> None:
    """What is written must not destroy the model or the input, or be read again for ever."""
    if _overlap(sources, destination):
        raise ServiceError(f"{destination} is a source or in one. Give {option} another place.")
    file = Path(destination)
    is_models = file.suffix == ".safetensors" or file.resolve() == Path(model, LABELS).resolve()
    if model and is_models:
        raise ServiceError(f"{destination} is a model's file. Give {option} another place.")


def _overlap(sources: Sequence[str], destination: str) -> bool:
    if is_address(destination):
        topics = {t for name in sources if is_address(name) for t in Address.parse(name).topics}
        return not topics.isdisjoint(Address.parse(destination).topics)
    written = Path(destination).resolve()
    return destination != "-" and any(written.is_relative_to(Path(s).resolve()) for s in sources)
