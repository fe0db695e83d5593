"""Opens the documents of a command that reads them once."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from online_lda._internal.records import InputOptions, MessageParser, ParsedRecord
from online_lda_workers.io.kafka.read_options import Start
from online_lda_workers.io.reading import parse_all
from online_lda_workers.runtime import console


@contextmanager
def open_documents(
    sources: Sequence[str],
    input_options: InputOptions,
    parser: MessageParser,
    kafka_config: Path | None,
    start: Start,
) -> Iterator[Iterator[ParsedRecord]]:
    """Yield the sources' parsed records, and show progress until the block ends."""
    from online_lda_workers.io.endpoints import Endpoints

    with ExitStack() as stack, console.progress() as show, console.announcing_compilation():
        opened = Endpoints(stack, kafka_config).archive(sources, input_options, start)
        yield parse_all(opened, parser, show)
