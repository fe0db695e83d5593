"""Generates the manual's reference pages from the code: `python -m scripts.references`."""

from pathlib import Path

from scripts.references import commands, metrics, python_api

_FOLDER = Path(__file__).parents[2] / "docs" / "reference"
_NOTICE = "<!-- Generated from the code. Do not edit; run `make references`. -->"

# Each generator yields the Markdown blocks of one page.
_GENERATORS = {
    _FOLDER / "cli.md": commands.blocks,
    _FOLDER / "python.md": python_api.blocks,
    _FOLDER / "metrics.md": metrics.blocks,
}
PAGES = tuple(_GENERATORS)


def generate(page: Path) -> str:
    """Return the text that `page`, one of `PAGES`, should have."""
    title, *body = filter(None, _GENERATORS[page]())
    return "\n\n".join([title, _NOTICE, *body]) + "\n"
