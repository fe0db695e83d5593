"""The reference of the Python API, from its signatures and Google-style docstrings.

griffe reads the members and docstrings from the source, so nothing that Python or scikit-learn adds
to a class appears. Defaults come from the live objects, so that constants appear as their values.
"""

import inspect
import re
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import griffe

import online_lda
from scripts.references.markdown import code, code_block, prose, table

_MODULES = "online_lda", "online_lda.sklearn"
_LINE_LENGTH = 80
_DOCTEST_DIRECTIVE = re.compile(r" *# doctest: .*")
_LIST_TITLES = {
    "parameters": "Arguments",
    "other parameters": "Keyword arguments",
    "attributes": "Attributes",
    "returns": "Returns",
    "yields": "Yields",
    "raises": "Raises",
    "warns": "Warns",
}


def blocks() -> Iterator[str]:
    package = griffe.load("online_lda", search_paths=[Path(online_lda.__file__).parents[1]])
    public = [
        (module, package[f"{module.__name__}.{name}".removeprefix("online_lda.")])
        for module in map(import_module, _MODULES)
        for name in module.__all__
    ]
    yield "# Python API"
    yield "[Use it from Python](../guides/python.md) shows how these fit together."
    headings = [_heading(source, public) for _, source in public]
    rows = (
        [f"[{code(heading)}](#{_anchor(heading)})", prose(_summary(source))]
        for heading, (_, source) in zip(headings, public, strict=True)
    )
    yield table(["Name", "Purpose"], rows)
    for heading, (module, source) in zip(headings, public, strict=True):
        live = getattr(module, source.name)
        yield f"## {heading}"
        yield _signature(f"{module.__name__}.{source.name}", source, live)
        yield from _docstring(source)
        if source.is_class:
            yield from _members(source, live)


def _heading(source: Any, public: list[tuple[Any, Any]]) -> str:
    """Tell a function from a class of the same name, since anchors ignore case."""
    namesakes = sum(other.name.lower() == source.name.lower() for _, other in public)
    return f"{source.name} (class)" if source.is_class and namesakes > 1 else str(source.name)


def _anchor(heading: str) -> str:
    return re.sub(r"[^\w ]", "", heading.lower()).replace(" ", "-")


def _summary(source: Any) -> str:
    return str(source.docstring.value).partition("\n\n")[0] if source.docstring else ""


def _members(cls: Any, live: type) -> Iterator[str]:
    """Describe the public methods and properties that have a docstring."""
    if "__init__" in cls.members:
        yield from _docstring(cls.members["__init__"])
    for name, member in cls.members.items():
        if member.docstring and not name.startswith("_"):
            yield f"### {cls.name}.{name}"
            if member.is_function:
                yield _signature(name, member, getattr(live, name))
            yield from _docstring(member)


def _signature(name: str, source: Any, live: Any) -> str:
    """Show how to call it. Users construct only the classes whose arguments are documented."""
    if source.is_class and not _documents_arguments(source):
        return code_block(f"class {name}")
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(live).parameters.values()
        if parameter.name != "self"
    ]
    call = name + str(inspect.Signature(parameters))
    if len(call) > _LINE_LENGTH:
        call = _wrap(name, parameters)
    return code_block(call)


def _documents_arguments(cls: Any) -> bool:
    places = cls, cls.members.get("__init__", cls)
    return any(place.docstring and "Args:" in place.docstring.value for place in places)


def _wrap(name: str, parameters: list[inspect.Parameter]) -> str:
    """Put each parameter on its own line."""
    lines = [str(parameter) for parameter in parameters]
    kinds = [parameter.kind for parameter in parameters]
    if inspect.Parameter.KEYWORD_ONLY in kinds and inspect.Parameter.VAR_POSITIONAL not in kinds:
        lines.insert(kinds.index(inspect.Parameter.KEYWORD_ONLY), "*")
    return f"{name}(\n" + "".join(f"    {line},\n" for line in lines) + ")"


def _docstring(source: Any) -> Iterator[str]:
    if not source.docstring:
        return
    # Detached from its function, a docstring does not take on the signature's private type names.
    docstring = griffe.Docstring(source.docstring.value)
    for section in griffe.parse_google(docstring, returns_multiple_items=False, warnings=False):
        kind = section.kind.value
        if kind == "text":
            yield from _text(section.value)
        elif kind == "examples":
            yield "**Examples**"
            yield from _text("\n\n".join(text for _, text in section.value))
        elif kind == "admonition":  # any other title, such as "Example" or "Note"
            yield f"**{section.title}**"
            yield from _text(section.value.contents)
        else:
            yield f"**{_LIST_TITLES[kind]}**"
            yield "\n".join(_item(kind, item) for item in section.value)


def _item(kind: str, item: Any) -> str:
    if kind in ("raises", "warns"):
        term = code(item.annotation)
    else:
        parts = item.name and code(item.name), item.annotation and f"({item.annotation})"
        term = " ".join(filter(None, parts))
    return f"- {term}: {prose(item.description)}" if term else prose(item.description)


def _text(text: str) -> Iterator[str]:
    for paragraph in text.split("\n\n"):
        before, prompt, example = paragraph.partition(">>> ")
        yield before.rstrip()
        if prompt:
            yield code_block(_DOCTEST_DIRECTIVE.sub("", prompt + example), "pycon")
