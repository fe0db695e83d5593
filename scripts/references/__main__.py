"""Writes every generated page."""

from scripts.references import PAGES, generate

for page in PAGES:
    page.write_text(generate(page), encoding="utf-8")
