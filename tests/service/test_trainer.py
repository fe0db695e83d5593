"""The order of a checkpoint, seen through a sink that fails."""

import pytest
from prometheus_client import CollectorRegistry

from online_lda import LDAError
from online_lda._input.entries import Layout
from online_lda._input.messages import Decoder
from online_lda._learner import Learner
from online_lda._settings import Settings
from online_lda._snapshots import store
from online_lda_workers.dead_letters import DeadLetters
from online_lda_workers.errors import ServiceError
from online_lda_workers.files import FileSink, FileSource
from online_lda_workers.metrics.trainer import Metrics
from online_lda_workers.reporting import Reporter
from online_lda_workers.trainer import Policy, Trainer
from tests.corpus import planted_records, write_lines
from tests.processes import consumed


def train(folder, files, sink, snapshot_every):
    sources, letters = [FileSource(file, Layout()) for file in files], DeadLetters(sink)
    learner = Learner.create(Settings.create({"n_topics": 2, "batch_size": 10}))
    reporter = Reporter(learner, Metrics(CollectorRegistry()), lambda line: None)
    with store.writing(folder) as writer:
        trainer = Trainer(
            learner, sources, Decoder(), writer, letters, reporter, Policy(snapshot_every)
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


def test_a_source_that_fails_does_not_cost_what_was_learned(tmp_path):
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
