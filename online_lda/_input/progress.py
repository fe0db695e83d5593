"""How much of its input a model has consumed. It is saved with the model, in the same file."""

from msgspec import Struct, field


class Position(Struct, frozen=True, gc=False):
    """A place in one stream: a file, or one partition of a topic."""

    offset: int  # of the next record
    identity: str = ""  # tells this stream from another one that has taken its name
    pass_number: int = 1


class DocumentCounts(Struct):
    """Every record that was consumed is in exactly one of these."""

    learned: int = 0
    empty: int = 0
    rejected: int = 0

    @property
    def total(self) -> int:
        return self.learned + self.empty + self.rejected

    def add(self, more: "DocumentCounts") -> None:
        self.learned += more.learned
        self.empty += more.empty
        self.rejected += more.rejected


class Progress(Struct):
    documents: DocumentCounts = field(default_factory=DocumentCounts)
    positions: dict[str, Position] = {}
    gaps: int = 0  # that were skipped in a partition
    skipped_offsets: int = 0  # in those of them whose size is known

    def advance(self, more: "Progress") -> None:
        self.documents.add(more.documents)
        self.positions.update(more.positions)
        self.gaps += more.gaps
        self.skipped_offsets += more.skipped_offsets
