"""Markdown that looks the same on a git host and in the built manual."""

import re
from collections.abc import Iterable, Sequence

_CODE_SPAN = re.compile(r"(`[^`]*`)")
_ESCAPES = str.maketrans({"<": "&lt;", "|": "&#124;", "*": r"\*"})


def code(text: str) -> str:
    return f"`{text}`"


def code_block(text: str, language: str = "text") -> str:
    return f"```{language}\n{text}\n```"


def prose(text: str) -> str:
    """Join plain text into one line, and escape it outside its code spans."""
    parts = _CODE_SPAN.split(" ".join(text.split()))
    return "".join(part if part.startswith("`") else part.translate(_ESCAPES) for part in parts)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
