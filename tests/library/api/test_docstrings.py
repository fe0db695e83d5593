"""Every public docstring documents its parameters, and has an example that runs."""

import dataclasses
import doctest
import inspect
import re

import pytest

import online_lda
import online_lda.sklearn

# Users get instances of these classes from the library, and do not call their constructors.
NOT_CONSTRUCTED = {"Evaluation", "LDAError", "Sample", "TopicModel"}


def public_objects():
    """Yields (name, object) for each public function, class, method and property."""
    for module in online_lda, online_lda.sklearn:
        for name in module.__all__:
            yield name, (value := getattr(module, name))
            for member in vars(value) if inspect.isclass(value) else ():
                is_from_sklearn = re.fullmatch(r"set_\w+_request", member)
                is_field = member in getattr(value, "__dataclass_fields__", ())
                if not (member.startswith("_") or is_from_sklearn or is_field):
                    yield f"{name}.{member}", getattr(value, member)


PUBLIC = dict(public_objects())
CALLABLES = [name for name, value in PUBLIC.items() if callable(value)]


def section(name, title):
    """The indented text under a title such as "Args:", or "" if there is no such section."""
    found = re.search(rf"^{title}:\n((?: .*\n?)+)", inspect.getdoc(PUBLIC[name]), re.MULTILINE)
    return found[1] if found else ""


def entries(name, title):
    return re.findall(r"^    (\w+): \S", section(name, title), re.MULTILINE)


@pytest.mark.parametrize("name", PUBLIC)
def test_it_has_a_docstring_of_its_own(name):
    assert PUBLIC[name].__doc__


@pytest.mark.parametrize("name", CALLABLES)
def test_its_example_runs(name, tmp_path, monkeypatch):
    assert ">>> " in section(name, "Example")
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(inspect.getdoc(PUBLIC[name]), {}, name, None, 0)
    report = []
    result = doctest.DocTestRunner(verbose=False).run(example, out=report.append)
    assert not result.failed, "".join(report)


@pytest.mark.parametrize("name", [name for name in CALLABLES if name not in NOT_CONSTRUCTED])
def test_it_documents_its_parameters_and_its_result(name):
    signature = inspect.signature(PUBLIC[name])
    assert entries(name, "Args") == [each for each in signature.parameters if each != "self"]
    if not inspect.isclass(PUBLIC[name]) and signature.return_annotation is not None:
        assert section(name, "Returns")


@pytest.mark.parametrize("name", [n for n in CALLABLES if dataclasses.is_dataclass(PUBLIC[n])])
def test_a_result_class_documents_its_attributes(name):
    assert entries(name, "Attributes") == [each.name for each in dataclasses.fields(PUBLIC[name])]
