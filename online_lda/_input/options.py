"""The user's options for reading files, and for finding the document in a record."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from online_lda._input.messages import TIME_FIELDS, MessageParser


@dataclass(frozen=True, slots=True)
class InputOptions:
    """The values of the command-line options of the same names. `columns` is --text-field."""

    format: str = "auto"
    encoding: str = "utf-8"
    columns: tuple[str, ...] = ("text",)
    vocabulary: Path | None = None
    id_field: str = "id"
    time_field: str | None = None
    strip: tuple[str, ...] = ()

    @property
    def names_fields(self) -> bool:
        """Whether the user has named the columns or fields that hold the text."""
        return self.columns != ("text",)

    def parser(self, dated: bool = False, keep: Sequence[str] = ()) -> MessageParser:
        """Make the parser. It also extracts the date if `dated`, and the fields named in `keep`."""
        time_fields: Sequence[str] = ()
        if dated:
            time_fields = [self.time_field] if self.time_field else TIME_FIELDS
        return MessageParser(
            self.format, self.columns, self.id_field, self.strip, time_fields, keep
        )
