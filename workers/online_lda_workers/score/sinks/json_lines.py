"""Writes results as JSON objects."""

import msgspec

from online_lda._internal.records import Result
from online_lda_workers.score.sinks.base import LineSink


class JsonSink(LineSink):
    def encode(self, result: Result) -> bytes:
        return msgspec.json.encode(result)
