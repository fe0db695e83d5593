"""The order of a checkpoint, seen through a sink that fails."""

import pytest
from prometheus_client import CollectorRegistry

from online_lda import LDAError
from online_lda._input.messages import MessageParser
from online_lda._input.options import InputOptions
from online_lda._learning.learner import Learner
from online_lda._settings import Settings
from online_lda._snapshots.stores import open_store
from online_lda_workers.errors import ServiceError
from online_lda_workers.io.dead_letters import DeadLetters
from online_lda_workers.io.file_sink import FileSink
from online_lda_workers.io.file_source import FileSource
from online_lda_workers.train.metrics import TrainerMetrics
from online_lda_workers.train.monitor import TrainerMonitor
from online_lda_workers.train.trainer import Trainer, TrainerOptions
from tests.corpus import planted_records, write_lines
from tests.processes import consumed


def train(folder, files, sink, snapshot_every):
    sources, letters = [FileSource(file, InputOptions()) for file in files], DeadLetters(sink)
    learner = Learner.create(Settings.create({"n_topics": 2, "batch_size": 10}))
    monitor = TrainerMonitor(learner, TrainerMetrics(CollectorRegistry()), lambda line: None)
    with open_store(folder).writing() as writer:
        trainer = Trainer(
            learner,
            sources,
            MessageParser(),
            writer,
            letters,
            monitor,
            TrainerOptions(snapshot_every),
        )
        trainer.run(1, lambda: False)


def test_no_snapshot_passes_a_dead_letter_that_was_not_delivered(tmp_path):
    class FailingSink(FileSink):
        def confirm(self):
            if self._file:
                raise ServiceError("not delivered")

    file = write_lines(tmp_path / "docs", [*planted_records(200), b"{bad", *planted_records(50)])
    with pytest.raises(LDAError, match="not delivered"):
        train(tmp_path, [file], FailingSink(tmp_path / "dead"), 0)
    assert 0 < consumed(tmp_path) <= 200


def test_a_source_that_fails_does_not_lose_what_was_learned(tmp_path):
    file = write_lines(tmp_path / "docs", planted_records(25))
    with pytest.raises(LDAError, match="gone"):
        train(tmp_path, [file, tmp_path / "gone"], FileSink(None), 3600)
    assert consumed(tmp_path) == 20


def test_a_line_cut_short_by_a_crash_does_not_spoil_the_next(tmp_path):
    (tmp_path / "dead").write_bytes(b'{"cut')
    sink = FileSink(tmp_path / "dead")
    sink.send(b"{}")
    sink.close()
    assert (tmp_path / "dead").read_bytes() == b'{"cut\n{}\n'
