"""Opens the sources and destinations that are named on the command line.

Importing Kafka's client is slow, so it waits for a Kafka address or a `--kafka-config`.
"""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from online_lda._internal.records import InputOptions
from online_lda_workers.errors import ServiceError
from online_lda_workers.io.file_sink import FileSink
from online_lda_workers.io.file_source import open_file_source
from online_lda_workers.io.kafka.address import Address, is_address, is_glob, matches
from online_lda_workers.io.kafka.read_options import ReadOptions, Start
from online_lda_workers.io.sink import Sink
from online_lda_workers.io.source import Source

if TYPE_CHECKING:
    from online_lda_workers.io.kafka.clients import Cluster

_SourceType = TypeVar("_SourceType", bound=Source)


class Endpoints:
    """Opens sources and sinks, which are closed when `stack` is."""

    def __init__(
        self,
        stack: ExitStack,
        kafka_config: Path | None,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> None:
        self._stack, self._should_stop = stack, should_stop
        self._config: dict[str, Any] = {}
        if kafka_config:
            from online_lda_workers.io.kafka.config import read_config

            self._config = read_config(kafka_config)

    def files(self, names: Sequence[str], input_options: InputOptions) -> list[Source]:
        """Open the files, folders and pipes among `names`, in order.

        A path is skipped if it is named twice, or lies in a folder that is also named.
        """
        _refuse_objects(names)
        if input_options.path_pattern and any(name == "-" or is_address(name) for name in names):
            raise ServiceError(
                "--path-pattern needs files: standard input and Kafka topics have no path."
            )
        distinct = {Path(name).resolve(): name for name in names if not is_address(name)}
        outermost = (
            name for path, name in distinct.items() if distinct.keys().isdisjoint(path.parents)
        )
        return [open_file_source(name, input_options) for name in outermost]

    def topics(
        self,
        names: Sequence[str],
        read_options: ReadOptions,
        source_class: Callable[["Cluster", tuple[str, ...], ReadOptions], _SourceType],
    ) -> _SourceType:
        """Open one source for all the Kafka addresses among `names`. There must be at least one."""
        addresses = [Address.parse(name) for name in names if is_address(name)]
        if len({address.brokers for address in addresses}) > 1:
            raise ServiceError("all Kafka sources must name the same brokers.")
        topics = tuple(dict.fromkeys(topic for address in addresses for topic in address.topics))
        source = source_class(self._cluster(addresses[0]), topics, read_options)
        return self._stack.enter_context(closing(source))

    def archive(
        self, names: Sequence[str], input_options: InputOptions, start: Start
    ) -> list[Source]:
        """Open the files, and then the Kafka topics, which are read up to their current end."""
        sources = self.files(names, input_options)
        if any(map(is_address, names)):
            from online_lda_workers.io.kafka.source import KafkaSource

            read_options = ReadOptions(start=start, until_end=True)
            sources.append(self.topics(names, read_options, KafkaSource))
        return sources

    def sink(
        self, name: str, partitions: int | None = None, header: bytes = b"", appends: bool = True
    ) -> Sink:
        """Open a Kafka topic, a file, or standard output for "-".

        `partitions` applies to a Kafka topic that has to be created. `header` and `appends` apply
        to a file.
        """
        sink: Sink
        if is_address(name):
            from online_lda_workers.io.kafka.sink import KafkaSink

            address = Address.parse(name)
            if len(address.topics) > 1 or is_glob(address.topics[0]):
                raise ServiceError(f"{name}: a destination is one topic.")
            cluster = self._cluster(address)
            sink = KafkaSink(cluster, address.topics[0], partitions, self._should_stop)
        else:
            _refuse_objects([name])
            sink = FileSink(None if name == "-" else Path(name), header, appends)
        return self._stack.enter_context(closing(sink))

    def _cluster(self, address: Address) -> "Cluster":
        from online_lda_workers.io.kafka.clients import Cluster

        return Cluster(address.brokers, self._config)


def require_no_overlap(
    sources: Sequence[str], destination: str, option: str, model: str = ""
) -> None:
    """Refuse a destination that would overwrite the model or a source, or be read back as input."""
    if _overlap(sources, destination):
        raise ServiceError(
            f"{destination} is a source or in one, or in its glob. Give {option} another place."
        )
    from online_lda._internal.models import open_source

    file = Path(destination)
    if model and (file.suffix == ".safetensors" or open_source(model).has_labels_in(file)):
        raise ServiceError(f"{destination} is a model's file. Give {option} another place.")


def _refuse_objects(names: Sequence[str]) -> None:
    for name in names:
        if name.lower().startswith("s3://"):
            raise ServiceError(f"{name}: only a model can be at an s3:// address. Use a file.")


def _overlap(sources: Sequence[str], destination: str) -> bool:
    if destination.lower().startswith("s3://"):  # where no source can be
        return False
    if is_address(destination):
        topics = {t for name in sources if is_address(name) for t in Address.parse(name).topics}
        return any(matches(name, to) for name in topics for to in Address.parse(destination).topics)
    written = Path(destination).resolve()
    return destination != "-" and any(written.is_relative_to(Path(s).resolve()) for s in sources)
