"""Finds the pages of the manual, and the examples in them."""

import re
from pathlib import Path
from typing import NamedTuple

import yaml

from tests.processes import ROOT

DOCS = ROOT / "docs"


class Example(NamedTuple):
    page: Path
    language: str
    code: str


def _pages_in(nav):
    if isinstance(nav, str):
        return [DOCS / nav]
    entries = nav.values() if isinstance(nav, dict) else nav
    return [page for entry in entries for page in _pages_in(entry)]


MANUAL = _pages_in(yaml.safe_load((ROOT / "mkdocs.yml").read_text())["nav"])
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *MANUAL]


def text_of(page):
    return page.read_text(encoding="utf-8")


def examples(pages=PAGES):
    """Every `sh` and `python` block, in reading order."""
    return [
        Example(page, language, code)
        for page in pages
        for language, code in re.findall(r"```(sh|python)\n(.*?)```", text_of(page), re.S)
    ]
