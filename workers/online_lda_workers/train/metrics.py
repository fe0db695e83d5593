"""The trainer's Prometheus metrics."""

from contextlib import AbstractContextManager
from math import log2, nan

from prometheus_client import CollectorRegistry

from online_lda._internal.models import Header
from online_lda._internal.records import Progress
from online_lda._internal.training import Diagnostics, Fault, Faults, Learner, TopicHealth
from online_lda_workers.io.kafka.metrics import KafkaMetrics
from online_lda_workers.runtime.metric_factory import MetricFactory


class TrainerMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        family = MetricFactory(registry)
        counter, gauge, self.kafka = family.counter, family.gauge, KafkaMetrics(family)
        self._documents = counter("documents", "Records consumed, by outcome.", "outcome")
        self._tokens = counter("tokens", "Tokens learned from.")
        self._unknown = counter("unknown_tokens", "Tokens of words that are not in the topics.")
        self._capped = counter("capped_documents", "Documents whose weight was limited.")
        self._repeats = counter("repeated_documents", "Copies that had no weight in the topics.")
        self._updates = counter("updates", "Global steps taken.")
        self._elbo = gauge("elbo_per_token", "The last batch's ELBO before learning it, in nats.")
        self._step_size = gauge("step_size", "The last global step's size.")
        self._half_life = gauge("half_life_documents", "In which such steps forget half.")
        self._words = gauge("vocabulary_words", "Words in the topics.")
        self._gaps = counter("kafka_gaps", "Gaps in a partition that were skipped.")
        self._skipped = counter("kafka_skipped_offsets", "Offsets in them, where that is known.")
        self._saved_at = gauge("snapshot_timestamp_seconds", "When the newest snapshot was made.")
        self._perplexity = gauge("held_out_perplexity", "Of arriving documents, before learning.")
        self._unigram = gauge("unigram_perplexity", "Of the same tokens, without topics.")
        self._unknown_ratio = gauge("unknown_token_ratio", "Of the recent tokens.")
        self._coherence = gauge("coherence_npmi", "The topics' mean NPMI on recent documents.")
        self._unused = gauge("unused_topics", "Topics that recent documents hardly use.")
        self._duplicates = gauge("duplicate_topics", "Topics that repeat another's top words.")
        self._movement = gauge("topic_movement", "1 - the mean cosine between the last snapshots.")
        self._share = gauge("topic_share", "Each topic's fraction of the recent tokens.", "topic")
        self._generation = gauge("topic_generation", "Rises with each new meaning.", "topic")
        self._births = counter("topic_births", "Topics that began a new generation.")
        self._remembered = gauge("remembered_documents", "Documents in the memory.")
        self._refining = counter("refine_cpu_seconds", "Processor time spent on refining.")
        self._refinements = counter("refinements", "Refinements that the model has taken.")
        self._faults = gauge("model_fault", "1 while the model has this fault.", "fault")
        self._stages = family.seconds("stage_seconds", "Time in each stage.", "stage")
        self.fitting(nan, nan, nan)
        for unmeasured in (self._elbo, self._coherence, self._movement):
            unmeasured.set(nan)  # zero would be a measurement
        self.consumed(Progress())
        self.diagnosed({})

    def stage(self, name: str) -> AbstractContextManager[object]:
        return self._stages.labels(name).time()

    def consumed(self, progress: Progress) -> None:
        documents = progress.documents
        self._gaps.inc(progress.gaps)
        self._skipped.inc(progress.skipped_offsets)
        self._documents.labels("learned").inc(documents.learned)
        self._documents.labels("empty").inc(documents.empty)
        self._documents.labels("rejected").inc(documents.rejected)

    def stepped(self, done: Diagnostics) -> None:
        self._unknown.inc(done.unknown_tokens)
        self._repeats.inc(done.n_repeats)
        if done.n_docs:
            self._updates.inc()
            self._tokens.inc(done.n_tokens)
            self._capped.inc(done.n_capped)
            self._elbo.set(done.elbo_per_token)
            self._step_size.set(rho := done.step_size)
            self._half_life.set(done.n_docs / -log2(1 - rho) if 0 < rho < 1 else 0)
            self._births.inc(len(done.births))

    def refined(self, cpu_seconds: float, is_taken: bool, n_births: int) -> None:
        self._refining.inc(cpu_seconds)
        self._refinements.inc(is_taken)
        self._births.inc(n_births)

    def diagnosed(self, faults: Faults) -> None:
        for fault in Fault:
            self._faults.labels(fault.value).set(fault in faults)

    def fitting(self, perplexity: float, unigram_perplexity: float, unknown_ratio: float) -> None:
        self._perplexity.set(perplexity)
        self._unigram.set(unigram_perplexity)
        self._unknown_ratio.set(unknown_ratio)

    def topics(self, health: TopicHealth) -> None:
        self._coherence.set(health.npmi)
        self._unused.set(health.unused)
        self._duplicates.set(health.duplicates)
        for topic, share in enumerate(health.shares):
            self._share.labels(topic).set(share)
            self._generation.labels(topic).set(health.generations[topic])

    def moved(self, distance: float) -> None:
        self._movement.set(distance)

    def sized(self, learner: Learner) -> None:
        self._words.set(learner.n_words)
        self._remembered.set(learner.n_remembered)

    def saved(self, header: Header) -> None:
        self._saved_at.set(header.created.timestamp())
