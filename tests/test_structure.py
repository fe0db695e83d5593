"""The shape of the tree, and the tables that are its extension points."""

import pytest

from online_lda import OnlineLDA, load, read_documents
from online_lda._input.decoders import DECODERS
from online_lda._input.formats import FILE_FORMATS, FileFormat
from online_lda._input.messages import MessageParser
from online_lda._input.records import Entry, Message, Record
from online_lda._snapshots.stores import STORES
from online_lda._snapshots.stores.folder import FolderStore
from online_lda_workers.cli import cli
from online_lda_workers.score.sinks import RESULT_FORMATS, ResultFormat
from online_lda_workers.score.sinks.base import LineSink
from tests.corpus import assert_same_model, planted_texts
from tests.processes import ROOT

PACKAGES = {"library": ROOT / "online_lda", "workers": ROOT / "workers" / "online_lda_workers"}


def subpackages(folder):
    return {file.parent.name.removeprefix("_") for file in folder.glob("*/__init__.py")}


@pytest.mark.parametrize("name", PACKAGES)
def test_a_package_has_few_loose_modules_and_its_tests_have_its_folders(name):
    assert len(list(PACKAGES[name].glob("*.py"))) <= 8
    assert subpackages(ROOT / "tests" / name) <= subpackages(PACKAGES[name])
    assert not list((ROOT / "tests" / name).glob("test_*.py"))


def test_one_line_adds_a_decoder(monkeypatch):
    def decode_query(value):
        return dict(pair.split("=") for pair in value.decode().split("&"))

    monkeypatch.setitem(DECODERS, "query", decode_query)
    parsed = MessageParser("query").parse(Record(b"id=a1&text=oil", None, "docs/0", 0, None))
    assert (parsed.id, parsed.document) == ("a1", "oil")


def test_one_line_adds_a_file_format(monkeypatch, tmp_path):
    def read_fortunes(file):
        for number, text in enumerate("".join(file.decoded_pieces()).split("\n%\n"), 1):
            yield Entry.of(number, Message(text))

    monkeypatch.setitem(FILE_FORMATS, "fortune", FileFormat(read_fortunes, ("*.fortune",)))
    (tmp_path / "some.fortune").write_text("oil\ngas\n%\ncup")
    for path in tmp_path / "some.fortune", tmp_path:
        assert [item.document for item in read_documents(path)] == ["oil\ngas", "cup"]


def test_one_line_adds_a_snapshot_store(monkeypatch, tmp_path):
    class Shelf(FolderStore):
        def __init__(self, location, token=None):
            super().__init__(tmp_path / location.removeprefix("shelf://"), token)

    monkeypatch.setitem(STORES, "shelf", Shelf)
    lda = OnlineLDA(2).partial_fit(planted_texts(50))
    lda.save("shelf://mine")
    assert (tmp_path / "mine").is_dir()
    assert_same_model(load("shelf://mine"), lda.model)
    assert_same_model(OnlineLDA.resume("shelf://mine").model, lda.model)


def test_one_line_adds_a_result_format(monkeypatch, model, tmp_path):
    class StatusSink(LineSink):
        def encode(self, result):
            return result.status.encode()

    monkeypatch.setitem(RESULT_FORMATS, "status", ResultFormat(StatusSink))
    OnlineLDA(2).partial_fit(["oil gas"]).save(model)
    (docs := tmp_path / "docs.txt").write_text("oil\nunheard\n")
    arguments = ["score", model, docs, "--to", tmp_path / "out.status"]
    cli(list(map(str, arguments)), standalone_mode=False)
    assert (tmp_path / "out.status").read_text() == "ok\nno_evidence\n"
