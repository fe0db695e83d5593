"""Names for records, stream positions and scoring results. This module does not import numba."""

from online_lda._input.dates import check_time_format
from online_lda._input.decoders.json_object import decode_json
from online_lda._input.decoders.schemas import VALUE_SCHEMA_HEADER, SchemaDecoder
from online_lda._input.documents import CheckedDocument
from online_lda._input.fields import split_names
from online_lda._input.files import FORMATS, check_readable, file_stream_name, read_entries
from online_lda._input.formats.json_values import json_entry
from online_lda._input.messages import TIME_FIELDS, MessageParser, ParsedRecord
from online_lda._input.options import InputOptions, parse_delimiter, parse_quote_char
from online_lda._input.path_pattern import PathPattern
from online_lda._input.progress import DocumentCounts, Position, Progress
from online_lda._input.records import MAX_RECORD_BYTES, Header, Message, Record
from online_lda._model.columns import LAST_COLUMNS, WideColumns, kept_columns
from online_lda._model.results import Result, Status, TopicWeight, WideResult

__all__ = [
    "FORMATS",
    "LAST_COLUMNS",
    "MAX_RECORD_BYTES",
    "TIME_FIELDS",
    "VALUE_SCHEMA_HEADER",
    "CheckedDocument",
    "DocumentCounts",
    "Header",
    "InputOptions",
    "Message",
    "MessageParser",
    "ParsedRecord",
    "PathPattern",
    "Position",
    "Progress",
    "Record",
    "Result",
    "SchemaDecoder",
    "Status",
    "TopicWeight",
    "WideColumns",
    "WideResult",
    "check_readable",
    "check_time_format",
    "decode_json",
    "file_stream_name",
    "json_entry",
    "kept_columns",
    "parse_delimiter",
    "parse_quote_char",
    "read_entries",
    "split_names",
]
