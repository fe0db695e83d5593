"""Files with one record on each line, plain or compressed."""

import codecs
import re
import stat
from collections.abc import Iterator
from pathlib import Path

from xopen import xopen

from online_lda._errors import InputError
from online_lda._input.messages import MAX_RECORD_BYTES

_COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
# Read line by line these would train without complaint, on the wrong thing.
_OTHER_FORMATS = (".csv", ".tsv", ".ldac", ".mtx", ".xlsx", ".parquet", ".zip", ".tar", ".pdf")
_ONE_JSON_VALUE = re.compile(rb'\[\s*(?:$|[{\["])|\{$')  # an array, or an indented object


def check_file(path: Path, format: str, encoding: str) -> None:
    """Raises `InputError` unless the file can be read as one record a line."""
    try:
        mode = path.stat().st_mode
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    if stat.S_ISDIR(mode):
        raise InputError(f"{path} is a folder. Name its files; each line is one document.")
    if not stat.S_ISREG(mode):
        return  # looking at a pipe would use it up
    lines = (line.removeprefix(codecs.BOM_UTF8).strip() for line in read_lines(path, encoding))
    first = next(filter(None, lines), b"")
    name = Path(path.name.lower())
    suffix = (name.with_suffix("") if name.suffix in _COMPRESSED else name).suffix
    if format != "text" and (suffix in _OTHER_FORMATS or _ONE_JSON_VALUE.match(first)):
        raise InputError(
            f"{path} is not JSON Lines or one document a line. "
            "Convert it, or pass --format text to take each line as a document."
        )


def read_lines(path: Path | None, encoding: str) -> Iterator[bytes]:
    """Each line as UTF-8, from standard input if there is no path.

    Bytes that do not decode come through unchanged, and a line that is too long is cut just past
    the limit. Either way the decoder then rejects that record alone.
    """
    name = path or "standard input"
    try:
        # A reader of our own: Python aborts at exit if a waiting thread holds that of sys.stdin.
        file = path or open(0, "rb", closefd=False)  # noqa: SIM115
        with xopen(file, "rt", threads=0, encoding=encoding, errors="surrogateescape") as text:
            while line := text.readline(MAX_RECORD_BYTES + 1):
                rest = line
                while len(rest) > MAX_RECORD_BYTES and not rest.endswith("\n"):
                    rest = text.readline(MAX_RECORD_BYTES + 1)
                yield line.removesuffix("\n").encode(errors="surrogateescape")
    except UnicodeError:
        raise InputError(f"{name} is not valid {encoding}. Pass the right --encoding.") from None
    except Exception as error:  # noqa: BLE001  (each decompressor has errors of its own)
        raise InputError(
            f"cannot read {name}: {getattr(error, 'strerror', '') or error}."
        ) from None
