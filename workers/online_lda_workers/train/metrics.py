"""The trainer's Prometheus metrics."""

from contextlib import AbstractContextManager
from math import isnan, log2, nan

from prometheus_client import CollectorRegistry

from online_lda._internal.models import Header
from online_lda._internal.records import Progress
from online_lda._internal.training import Diagnostics, Fault, Faults, Learner, TopicHealth
from online_lda_workers.io.kafka.metrics import KafkaMetrics
from online_lda_workers.runtime.metric_factory import MetricFactory


class TrainerMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        factory = MetricFactory(registry)
        counter, gauge = factory.counter, factory.gauge
        self.kafka = KafkaMetrics(factory)
        self._documents = counter(
            "documents",
            "Records that the trainer has consumed, by outcome: learned, empty, rejected, or "
            "filtered out by --where.",
            "outcome",
        )
        self._tokens = counter("tokens", "Tokens that the model has learned from.")
        self._unknown = counter(
            "unknown_tokens",
            "Tokens that were not learned because their words are not in the topics: too rare "
            "so far, or too common.",
        )
        self._capped = counter(
            "capped_documents",
            "Documents whose counts were capped, at 500 for a word or 10,000 tokens in all.",
        )
        self._repeats = counter(
            "repeated_documents",
            "Documents that were copies or near-copies of recent ones. They count as learned, "
            "but have no weight in the topics.",
        )
        self._updates = counter("updates", "Global steps taken: one for each minibatch or round.")
        self._elbo = gauge(
            "elbo_per_token",
            "The ELBO of a recent minibatch before it was learned, in nats per token. It is "
            "measured at least four times a second, or at every minibatch. NaN before the first.",
        )
        self._step_size = gauge(
            "step_size", "The step size (rho) of the last global step, for the oldest topic."
        )
        self._half_life = gauge(
            "half_life_documents",
            "The effective half-life: the number of documents in which the model forgets half, "
            "at the last step's size.",
        )
        self._words = gauge("vocabulary_words", "The number of words that are in the topics.")
        self._gaps = counter(
            "kafka_gaps",
            "Gaps of lost records in a Kafka partition that --on-gap skip has passed over.",
        )
        self._skipped = counter(
            "kafka_skipped_offsets",
            "Kafka offsets lost in skipped gaps. Gaps of unknown size, as in a recreated Kafka "
            "topic, add nothing.",
        )
        self._saved_at = gauge(
            "snapshot_timestamp_seconds",
            "The Unix time at which the newest snapshot was saved, or 0 if there is none. An "
            "idle stream saves no snapshots.",
        )
        self.is_standby = False
        gauge(
            "standby",
            "1 while this trainer waits for another to end, and otherwise 0. A standby's other "
            "metrics have their starting values.",
        ).set_function(lambda: self.is_standby)
        self.is_store_up = True
        gauge(
            "store_up",
            "0 while the model's object store cannot be read or written, and otherwise 1.",
        ).set_function(lambda: self.is_store_up)
        self._perplexity = gauge(
            "held_out_perplexity",
            "Perplexity of arriving documents before they are learned, by document completion "
            "on up to 32 documents of a minibatch. Samples decay with a half-life of 200 "
            "sampled documents. NaN until measured.",
        )
        self._unigram = gauge(
            "unigram_perplexity",
            "Perplexity of the same tokens as held_out_perplexity, from word frequencies alone. "
            "NaN until measured.",
        )
        self._unknown_ratio = gauge(
            "unknown_token_ratio",
            "The fraction of recent tokens whose words are not in the topics, with a half-life "
            "of 2,000 documents. NaN until measured.",
        )
        self._coherence = gauge(
            "coherence_npmi",
            "The topics' mean NPMI coherence on the last 4,096 documents, from -1 to 1. It is "
            "too low until that many have been read since the start, and NaN until measured.",
        )
        self._n_topics = gauge("topics", "The number of topics in use.")
        self._unused = gauge(
            "unused_topics",
            "The number of topics that have under a tenth of an equal share of the recent tokens.",
        )
        self._duplicates = gauge(
            "duplicate_topics",
            "The number of topics that share seven of their ten top words with an earlier topic.",
        )
        self._movement = gauge(
            "topic_movement",
            "How far the topics moved between the last two snapshots: 1 minus their mean cosine "
            "similarity, over the ids that both have in use. NaN until measured.",
        )
        self._share = gauge(
            "topic_share",
            "Each topic's fraction of the recent tokens. It forgets ten times as fast as the "
            "topics do. A retired id has no series.",
            "topic",
        )
        self._generation = gauge(
            "topic_generation",
            "Each topic's generation, which increases whenever its id takes a new meaning.",
            "topic",
        )
        self._topic_ids: set[int] = set()  # that have a series
        self._births = counter("topic_births", "Times that a topic id has begun a new generation.")
        self._remembered = gauge(
            "remembered_documents", "The number of documents in the document memory."
        )
        self._refining = counter(
            "refine_cpu_seconds",
            "CPU seconds that the process has used during refinement, including a little for "
            "polling.",
        )
        self._refinements = counter(
            "refinements", "Refinements whose topics the model has adopted."
        )
        self._faults = gauge(
            "model_fault",
            "1 while the model has the fault that the label names, and otherwise 0. Also 0 "
            "until the model has been checked.",
            "fault",
        )
        self._stages = factory.histogram(
            "stage_seconds",
            "Seconds spent in each stage: read (each poll, including its wait), analyse "
            "(parsing and tokenising), vocabulary, e_step and global_step (each minibatch), "
            "health (quality metrics) and checkpoint. With workers, read and e_step are waits "
            "for the workers, and lesson is copying the model, and the trials of a large round.",
            "stage",
        )
        self.set_fit(nan, nan, nan)
        for unmeasured in (self._elbo, self._coherence, self._movement):
            unmeasured.set(nan)  # zero would look like a measurement
        # Create the labelled series at zero, so that they exist from the first scrape.
        self.record_progress(Progress())
        self.set_faults({})

    def stage(self, name: str) -> AbstractContextManager[object]:
        """Return a context manager that times a stage."""
        return self._stages.labels(name).time()

    def record_progress(self, progress: Progress) -> None:
        documents = progress.documents
        self._gaps.inc(progress.gaps)
        self._skipped.inc(progress.skipped_offsets)
        self._documents.labels("learned").inc(documents.learned)
        self._documents.labels("empty").inc(documents.empty)
        self._documents.labels("rejected").inc(documents.rejected)
        self._documents.labels("filtered").inc(documents.filtered)

    def record_step(self, diagnostics: Diagnostics) -> None:
        self._unknown.inc(diagnostics.unknown_tokens)
        self._repeats.inc(diagnostics.n_repeats)
        if diagnostics.n_docs:
            self._updates.inc()
            self._tokens.inc(diagnostics.n_tokens)
            self._capped.inc(diagnostics.n_capped)
            if not isnan(diagnostics.elbo):
                self._elbo.set(diagnostics.elbo_per_token)
            rho = diagnostics.step_size
            self._step_size.set(rho)
            self._half_life.set(diagnostics.n_docs / -log2(1 - rho) if 0 < rho < 1 else 0)
            self._births.inc(len(diagnostics.births))

    def record_refinement(self, cpu_seconds: float, was_adopted: bool, n_births: int) -> None:
        self._refining.inc(cpu_seconds)
        self._refinements.inc(was_adopted)
        self._births.inc(n_births)

    def set_faults(self, faults: Faults) -> None:
        for fault in Fault:
            self._faults.labels(fault.value).set(fault in faults)

    def set_fit(self, perplexity: float, unigram_perplexity: float, unknown_ratio: float) -> None:
        self._perplexity.set(perplexity)
        self._unigram.set(unigram_perplexity)
        self._unknown_ratio.set(unknown_ratio)

    def set_topic_health(self, health: TopicHealth) -> None:
        self._coherence.set(health.npmi)
        self._unused.set(health.unused)
        self._duplicates.set(health.duplicates)
        for topic in self._topic_ids.difference(health.shares):
            self._share.remove(topic)
            self._generation.remove(topic)
        self._topic_ids = set(health.shares)
        for topic, share in health.shares.items():
            self._share.labels(topic).set(share)
            self._generation.labels(topic).set(health.generations[topic])

    def set_movement(self, distance: float) -> None:
        self._movement.set(distance)

    def set_model_size(self, learner: Learner) -> None:
        self._n_topics.set(learner.n_topics)
        self._words.set(learner.n_words)
        self._remembered.set(learner.n_remembered)

    def record_snapshot(self, header: Header) -> None:
        self._saved_at.set(header.created.timestamp())
