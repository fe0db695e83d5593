"""Cuts what is passed to `OnlineLDA` into minibatches, and counts the documents left out."""

from collections.abc import Iterable, Iterator
from itertools import islice

from online_lda._api.interrupts import uninterrupted
from online_lda._corpus.batches import Batch, Batcher
from online_lda._corpus.counts import Counts
from online_lda._corpus.matrix import Matrix, default_names
from online_lda._errors import InputError
from online_lda._input.documents import Document
from online_lda._input.iterables import valid_documents
from online_lda._learning.learner import Learner
from online_lda._settings import check_vocabulary
from online_lda._text.words import Words

AnyBatch = Batch | Counts  # a `Batch` has its own word list; `Counts` index vocabulary slots


def document_batches(
    learner: Learner, batcher: Batcher, docs: Iterable[Document], rejected: dict[int, str]
) -> Iterator[AnyBatch]:
    """Group the documents into minibatches, and note the bad ones in `rejected`."""
    size = learner.settings.batch_size
    batcher.clear()  # an interrupted call may have left documents behind
    rejected.clear()  # each pass finds the same bad documents again
    documents = valid_documents(docs, rejected)
    while part := list(islice(documents, batcher.room(size))):
        with uninterrupted():
            learner.progress.documents.empty += len(part) - batcher.add(part)
            batch = batcher.take() if batcher.n_docs >= size else None
        if batch:
            yield batch
    if batcher.n_docs:
        yield batcher.take()
    learner.progress.documents.rejected += len(rejected)


def matrix_batches(learner: Learner, matrix: Matrix, words: list[str] | None) -> Iterator[AnyBatch]:
    """Split a matrix into minibatches. Its columns become a new learner's fixed vocabulary."""
    if not learner.vocabulary.words:
        names = check_vocabulary(words or default_names(matrix.n_columns))
        with uninterrupted():
            learner.fix_vocabulary(names)
    batches = matrix.rows(learner.settings.batch_size, skip_empty=True)
    if words is None and not learner.vocabulary.fixed:
        raise InputError("the model has its own vocabulary. Pass words= to name the columns.")
    if words is None or (learner.vocabulary.fixed and words == learner.vocabulary.words):
        matrix.require_columns(len(learner.vocabulary.words))
        yield from batches
    else:
        named = Words.of(words)
        for columns, counts in map(Counts.compacted, batches):
            yield Batch(named[columns], counts, from_text=False)
    learner.progress.documents.rejected += len(matrix.rejected)
    learner.progress.documents.empty += matrix.n_empty
