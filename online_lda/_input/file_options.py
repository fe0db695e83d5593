"""What the user has said about the files that are to be read."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class FileOptions:
    """What the user has said about the files."""

    format: str = "auto"
    encoding: str = "utf-8"
    columns: tuple[str, ...] = ("text",)
    vocabulary: Path | None = None

    @property
    def names_fields(self) -> bool:
        """Whether the user has named the columns or fields that hold the text."""
        return self.columns != ("text",)
