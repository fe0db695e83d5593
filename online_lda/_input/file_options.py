"""The user's options for reading files."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class FileOptions:
    """The values of --format, --encoding, --text-field (as `columns`) and --vocabulary."""

    format: str = "auto"
    encoding: str = "utf-8"
    columns: tuple[str, ...] = ("text",)
    vocabulary: Path | None = None

    @property
    def names_fields(self) -> bool:
        """Whether the user has named the columns or fields that hold the text."""
        return self.columns != ("text",)
