"""`fit_batch`: fits a model to a fixed corpus."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack

from online_lda._batch.batch_fit import BatchFit, FitPass
from online_lda._batch.plan import FitPlan
from online_lda._corpus.archive import Archive, read_batches
from online_lda._corpus.batches import Batch
from online_lda._corpus.counts import Counts
from online_lda._corpus.matrix import Documents, Matrix, is_matrix
from online_lda._input.iterables import warn_of_rejected
from online_lda._learning.learner import Learner
from online_lda._model.topic_model import TopicModel
from online_lda._quality.diagnosis import diagnose_archive, warn_of_faults
from online_lda._quality.stability import Refits
from online_lda._quality.text_log import TextLog
from online_lda._quality.topic_measures import record_topic_quality
from online_lda._settings import DEFAULTS, check_number, check_vocabulary
from online_lda._snapshots.stores import open_store
from online_lda._text.rules.kept_terms import Terms
from online_lda._text.rules.languages import Language
from online_lda._text.rules.seed_words import SeedWords
from online_lda._text.rules.stop_words import StopWords


def fit_batch(
    docs: Documents,
    n_topics: int | str = DEFAULTS["n_topics"],
    *,
    algorithm: str | None = None,
    passes: int | None = None,
    burn_in: int | None = None,
    thin: int | None = None,
    alpha: float | Sequence[float] | str | None = None,
    eta: float | str | None = None,
    max_words: int = DEFAULTS["max_words"],
    stop_words: StopWords = DEFAULTS["stop_words"],
    seed: int = DEFAULTS["seed"],
    threads: int = 1,
    words: Iterable[str] | None = None,
    progress: Callable[[FitPass], object] | None = None,
    save_to: str | os.PathLike[str] | None = None,
    language: Language = None,
    terms: Terms = None,
    max_doc_share: float = DEFAULTS["max_doc_share"],
    max_topics: int = DEFAULTS["max_topics"],
    detail: float = DEFAULTS["detail"],
    seed_words: SeedWords = None,
    background: bool = False,
    refits: int = 0,
    passage_words: int | None = None,
    compact_snapshots: bool = False,
) -> TopicModel:
    """Fit a topic model to a fixed corpus, whose word counts are held in RAM.

    Unlike `OnlineLDA`, it shuffles the documents and forgets none. A `RuntimeWarning` reports
    skipped documents or a poor model.

    Args:
        docs: The documents, in any form that `OnlineLDA.partial_fit` takes. They are read once.
        n_topics: The number of topics K, from 1 to 100,000, or "auto" to learn it in the "online"
            passes.
        algorithm: "online" (shuffled minibatches), "gibbs" (collapsed Gibbs sampling), "cvb0"
            (collapsed variational Bayes), "em" (variational EM) or "vb" (variational Bayes).
            None takes "gibbs" for up to 500,000 tokens, and "online" for more, for fractional
            counts, or if `passes` is given. `burn_in`, `thin` and `eta="auto"` imply "gibbs".
        passes: The number of passes over the corpus. By default "online" makes 2 to 50, aiming at
            1,200 minibatches, and "gibbs" makes 150. The others make up to 100, and always stop
            when they converge. Every algorithm but "online" is initialised by some further online
            passes.
        burn_in: For "gibbs", the passes before the first sample, during which the priors are
            learned. The default is half of `passes`.
        thin: For "gibbs", the passes between the samples that are averaged. The default is 5.
        alpha: The Dirichlet prior on a document's topic proportions: one number, or K numbers, each
            from 1e-6 to 1e4. None or "auto" learns a value for each topic.
        eta: The Dirichlet prior on a topic's words, from 1e-6 to 1e4. "auto" learns it, which
            needs "gibbs" or "vb". None means "auto" for "gibbs", and 0.01 otherwise.
        max_words: The largest size of the vocabulary. A matrix keeps all of its columns.
        stop_words: The words to remove from texts, as for `OnlineLDA`.
        seed: The seed of the initialisation, the shuffling and the sampler, 0 or more.
        threads: The number of threads, which speeds up "online", "em" and "vb". It does not change
            the result.
        words: The names of a matrix's columns, as a list or as `{word: column}`. By default they
            are "0", "1" and so on.
        progress: A function to call after each pass. Its argument has the attributes `algorithm`,
            `number` (of the pass, from 1), `limit` (the most passes that this algorithm will make)
            and `objective` (in nats per token).
        save_to: A model folder in which to save the result, as `OnlineLDA.save` does.
            `OnlineLDA.resume` and the commands can continue from it.
        language: The languages of the texts, as for `OnlineLDA`.
        terms: Names and phrases to keep whole, as for `OnlineLDA`.
        max_doc_share: The limit on common words, as for `OnlineLDA`.
        max_topics: With `n_topics="auto"`, the most topics.
        detail: With `n_topics="auto"`, how fine the topics are, as for `OnlineLDA`.
        seed_words: Topics to have, as for `OnlineLDA`. They need the algorithm "online".
        background: Whether to have a background topic, which also needs "online".
        refits: How many more times to fit the corpus, with the seeds that follow `seed`, to measure
            each topic's stability: see `TopicModel.topic_quality`. Each takes as long as the fit,
            and reports its passes to `progress`. They do not change the model.
        passage_words: The length of the passages in which to learn long texts, as for `OnlineLDA`.
        compact_snapshots: Whether the model and its snapshot are compact, as for `OnlineLDA`.

    Returns:
        The fitted `TopicModel`.

    Raises:
        LDAError: A setting is out of range or does not suit the algorithm, no document has a word,
            the fit needs more RAM than the machine has, or `save_to` cannot be written.

    Example:
        >>> from online_lda import fit_batch
        >>> fit_batch(["oil prices rose", "oil prices fell", "the team won"], n_topics=2)
        <TopicModel: 2 topics, 6 words>
    """
    plan = FitPlan.create(
        {
            "n_topics": n_topics,
            "algorithm": algorithm,
            "passes": passes,
            "burn_in": burn_in,
            "thin": thin,
            "alpha": alpha,
            "eta": eta,
            "max_words": max_words,
            "stop_words": stop_words,
            "seed": seed,
            "language": language,
            "terms": terms,
            "max_doc_share": max_doc_share,
            "max_topics": max_topics,
            "detail": detail,
            "seed_words": seed_words,
            "background": background,
            "refits": refits,
            "passage_words": passage_words,
            "compact_snapshots": compact_snapshots,
        }
    )
    learner = Learner.create(plan.settings)
    learner.threads = check_number("threads", threads)
    with ExitStack() as stack:
        writer = None if save_to is None else stack.enter_context(open_store(save_to).writing())
        documents, rejected = _read_corpus(docs, words, learner)
        warn_of_rejected(rejected, stacklevel=2)
        text_log = TextLog(learner)
        fit = BatchFit.of_documents(learner, documents, plan)
        text_log.update()
        for done in fit.passes():
            if progress:
                progress(done)
        fit.finish()
        refitting = Refits(learner, documents, plan)
        for done in refitting.passes():
            if progress:
                progress(done)
        record_topic_quality(learner, fit.corpus, refitting)
        warn_of_faults(diagnose_archive(learner, fit.corpus), stacklevel=2)
        return writer.publish(learner).model if writer else learner.model()


def _read_corpus(
    docs: Documents, words: Iterable[str] | None, learner: Learner
) -> tuple[Batch | Counts, dict[int, str]]:
    """Read all the documents, and return them with the reason for each rejected one, by index.

    It sets the learner's document counts, and makes a matrix's columns its vocabulary.
    """
    documents: Batch | Counts
    tally = learner.progress.documents
    if is_matrix(docs, words):
        matrix = Matrix.of(docs)
        learner.fix_vocabulary(check_vocabulary(matrix.names(words)))
        documents, rejected = matrix.whole(), matrix.rejected
        tally.learned, tally.empty = documents.n_docs, matrix.n_empty
    else:
        archive, rejected = Archive(learner.phrases), {}
        for batch in read_batches(docs, learner.settings.text_rules, rejected, tally):
            archive.add(batch)
        documents = archive.take()
        learner.progress.passages = archive.n_docs if learner.settings.passage_words else 0
    tally.rejected = len(rejected)
    return documents, rejected
