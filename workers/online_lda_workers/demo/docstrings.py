"""The demo's corpus: the docstrings of the standard library, NumPy and SciPy."""

import ast
import os
import random
import re
import sysconfig
import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from online_lda._internal.records import Message
from online_lda_workers.runtime.console import ShowProgress

_MIN_WORDS = 20
_SKIPPED_FOLDERS = {"test", "tests", "idle_test", "site-packages", "dist-packages", "encodings"}
_NOT_PROSE = re.compile(
    r"""  ^ [ ]* >>> .* (?: \n .+ )*                         # an example, up to a blank line
        | ^ .* \n [ ]* -{3,} [ ]* $                          # a section's heading
        | ^ [ ]* [\w*, ]+ [ ] : [ ] .*                       # a parameter's name and type
        | ^ [ ]* \.\. [ ] (?: \[ | math:: | autosummary:: ) .* (?: \n .+ )*  # an RST block
        | \.\. [ ] \w+ :: | :math:`[^`]*` | :\w+:(?=`) | \\[a-z]+ | %\(\w+\)s
    """,
    re.MULTILINE | re.VERBOSE,
)


def collect(show: ShowProgress) -> list[Message]:
    """Return the distinct docstrings in a fixed random order. No module is imported to get them."""
    texts: dict[str, str] = {}
    for root, path in _modules():
        module = ".".join(path.relative_to(root).with_suffix("").parts)
        for name, text in _docstrings(path):
            texts.setdefault(text, f"{module}:{name}")
        show(lambda: f"reading docstrings: {len(texts):,}")
    messages = [Message(text, name) for text, name in texts.items()]
    random.Random(0).shuffle(messages)
    return messages


def _modules() -> Iterator[tuple[Path, Path]]:
    """Yield each source file's import root and path."""
    library = Path(sysconfig.get_path("stdlib"))
    specs = filter(None, map(find_spec, ("numpy", "scipy")))
    packages = [Path(spec.origin).parent for spec in specs if spec.origin]
    for root, top in [(library, library), *((package.parent, package) for package in packages)]:
        for folder, subfolders, files in os.walk(top):
            subfolders[:] = sorted(set(subfolders) - _SKIPPED_FOLDERS)
            yield from (
                (root, Path(folder, name)) for name in sorted(files) if name.endswith(".py")
            )


def _docstrings(path: Path) -> Iterator[tuple[str, str]]:
    """Yield the name and prose of each docstring in a file that has enough words."""
    try:
        with warnings.catch_warnings(action="ignore"):
            nodes: list[Any] = [ast.parse(path.read_bytes())]
    except (OSError, SyntaxError, ValueError):
        return
    for node in nodes:
        nodes += (n for n in node.body if isinstance(n, ast.ClassDef | ast.FunctionDef))
        text = _NOT_PROSE.sub("", ast.get_docstring(node) or "").strip()
        if len(text.split()) >= _MIN_WORDS:
            yield getattr(node, "name", ""), text.encode(errors="replace").decode()
