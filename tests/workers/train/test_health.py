import itertools
import math
from types import SimpleNamespace

import pytest
from prometheus_client import CollectorRegistry

from online_lda import OnlineLDA, evaluate
from online_lda._corpus.batches import Batcher
from online_lda._learning.learner import Learner
from online_lda._learning.minibatches import StreamBatch
from online_lda._learning.step import Observer, step
from online_lda._settings import Settings
from online_lda._text.rules.text_rules import TextRules
from online_lda_workers.train import health
from online_lda_workers.train.metrics import TrainerMetrics
from tests.changes import change, five_topics
from tests.corpus import assert_same_model, planted_texts


class MonitoredLearner(Observer):
    def __init__(self, n_topics=5, **settings):
        self.learner = Learner.create(Settings.create({"n_topics": n_topics, **settings}))
        self.registry, self.faults = CollectorRegistry(), {}
        self.monitor = health.HealthMonitor(
            self.learner, TrainerMetrics(self.registry), self.faults.update
        )

    def before_learning(self, batch):
        self.monitor.before_learning(batch)

    def learn(self, texts):
        batcher = Batcher(TextRules(frozenset()))
        for first in range(0, len(texts), 256):
            batcher.add(texts[first : first + 256])
            step(self.learner, StreamBatch(batcher.take()), 0, with_elbo=True, observer=self)
        self.monitor.on_snapshot(self.learner.model())
        return self

    def __call__(self, name, **labels):
        return self.registry.get_sample_value(f"online_lda_{name}", labels)


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(health, "_LONGEST_PAUSE_SECONDS", 0)


def test_the_figures_agree_with_evaluate_and_leave_the_model_alone():
    texts = planted_texts(20_000)
    metric = MonitoredLearner().learn(texts)
    model = metric.learner.model()
    assert_same_model(model, OnlineLDA(5).fit(texts).model)
    found = evaluate(model, planted_texts(4000, seed=1))
    assert metric("held_out_perplexity") == pytest.approx(found.perplexity, rel=0.1)
    assert metric("unigram_perplexity") == pytest.approx(found.unigram_perplexity, rel=0.05)
    assert metric("coherence_npmi") == pytest.approx(found.npmi, abs=0.03)
    assert [metric("topic_share", topic=k) for k in "01234"] == pytest.approx([0.2] * 5, abs=0.03)
    assert metric("unused_topics") == metric("duplicate_topics") == 0
    assert metric("unknown_token_ratio") == 0
    assert not metric.faults
    assert metric("model_fault", fault="one_topic_leads") == 0


def test_a_fault_is_reported_while_the_stream_goes_on():
    texts = planted_texts(12_000)
    metric = MonitoredLearner(alpha=[50, 0.1, 0.1, 0.1, 0.1]).learn(texts[:5000])
    assert not metric.faults  # it is too young to judge
    metric.learn(texts[5000:])
    assert "leads for 100%" in metric.faults["one_topic_leads"]
    assert metric("model_fault", fault="one_topic_leads") == 1


def test_a_diagnosis_that_had_to_wait_is_made_once_when_the_stream_is_quiet(monkeypatch):
    now, found = [0], []
    monkeypatch.setattr(health, "_LONGEST_PAUSE_SECONDS", 10)
    clock = SimpleNamespace(monotonic=lambda: now[0], thread_time=itertools.count().__next__)
    monkeypatch.setattr(health, "time", clock)
    lda = OnlineLDA(5).fit(planted_texts(10_240))
    monitor = health.HealthMonitor(lda._learner, TrainerMetrics(CollectorRegistry()), found.append)
    monitor.on_snapshot(lda.model)
    for now[0], n_diagnoses in (9, 1), (10, 2), (100, 2):
        monitor.diagnose_if_due()
        assert len(found) == n_diagnoses


def test_a_change_of_subject_shows_before_it_is_learned():
    metric = MonitoredLearner().learn(planted_texts(10_000))
    assert math.isnan(metric("topic_movement"))
    metric.learn(planted_texts(2000, seed=1))
    perplexity, movement = metric("held_out_perplexity"), metric("topic_movement")
    assert 0 < movement < 0.01
    metric.learn([text.replace("a", "u") for text in planted_texts(256, seed=2)])
    assert metric("held_out_perplexity") > 1.5 * perplexity
    metric.learn([text.replace("a", "u") for text in planted_texts(2000, seed=3)])
    assert metric("topic_movement") > 10 * movement


def test_unknown_tokens_and_spare_topics_are_counted():
    texts = [f"{text} w{i:x}" for i, text in enumerate(planted_texts(30_000))]
    metric = MonitoredLearner(40, max_words=200)
    metric.learn([t for t in texts if t.count("astro") + t.count("bake") > 25])
    assert metric("unknown_token_ratio") == pytest.approx(1 / 31, rel=0.1)
    assert metric("unused_topics") > 0


def test_a_copy_of_a_topic_is_a_duplicate():
    metric = MonitoredLearner().learn(planted_texts(5000))
    metric.learner.topics.stored[:, 1] = metric.learner.topics.stored[:, 0]
    metric.monitor.on_snapshot(metric.learner.model())
    assert metric("duplicate_topics") == 1


def test_work_pauses_in_proportion_to_its_cost(monkeypatch):
    now, runs = [0.0], []
    monkeypatch.setattr(health, "_LONGEST_PAUSE_SECONDS", 1000)
    clock = type("Clock", (), dict.fromkeys(("monotonic", "thread_time"), lambda: now[0]))
    monkeypatch.setattr(health, "time", clock)

    def work():
        runs.append(now[0])
        now[0] += 1

    budget = health._Budget(0.125)
    for _ in range(20):
        budget.run_if_due(work)
        now[0] += 1
    assert runs == [0, 9, 18]


def test_the_series_of_a_topic_have_its_id_and_end_when_it_is_retired():
    (lda, _), registry = five_topics(), CollectorRegistry()
    metrics = TrainerMetrics(registry)
    monitor = health.HealthMonitor(lda._learner, metrics, lambda faults: None)
    monitor.on_snapshot(lda.model)
    assert registry.get_sample_value("online_lda_topic_share", {"topic": "1"}) > 0
    monitor.on_snapshot(change(lda, merge=(1, 0), drop=2).model)
    metrics.set_model_size(lda._learner)
    samples = {family.name: family.samples for family in registry.collect()}
    for name in "online_lda_topic_share", "online_lda_topic_generation":
        assert [sample.labels["topic"] for sample in samples[name]] == ["0", "3", "4"]
    assert sum(sample.value for sample in samples["online_lda_topic_share"]) == pytest.approx(1)
    assert registry.get_sample_value("online_lda_topics") == 3
    assert 0 < registry.get_sample_value("online_lda_topic_movement") < 0.2
