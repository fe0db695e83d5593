"""The E-step on a batch: each document's posterior, and what they teach together."""

from dataclasses import dataclass

import numpy as np

from online_lda._arrays import Floats, Ints
from online_lda._inference import local_kernels, threads


@dataclass(frozen=True, slots=True)
class Counts:
    """A documents x words matrix in CSR form."""

    starts: Ints  # (documents + 1,)
    rows: Ints  # (entries,) each entry's word, as a row of the table that goes with the batch
    counts: Floats  # (entries,)

    @property
    def n_docs(self) -> int:
        return len(self.starts) - 1

    @property
    def n_tokens(self) -> float:
        return float(self.counts.sum(dtype=np.float64))

    def compacted(self) -> tuple[Ints, "Counts"]:
        """The words that occur, and the batch with each word numbered by its place among them."""
        words, rows = local_kernels.distinct(self.rows)
        return words, Counts(self.starts, rows, self.counts)

    def renumbered(self, new_rows: Ints) -> "Counts":
        """Word w becomes word `new_rows[w]`, or leaves if that is negative."""
        rows = new_rows[self.rows]
        kept = rows >= 0
        if kept.all():
            return Counts(self.starts, rows, self.counts)
        starts = np.concatenate(([0], np.cumsum(kept)))[self.starts]
        return Counts(starts, rows[kept], self.counts[kept])


@dataclass(frozen=True, slots=True)
class LocalStep:
    """How far to take one document's coordinate ascent."""

    max_sweeps: int
    tolerance: float  # stop once a sweep moves less than this fraction of the tokens
    prune_below: float  # a topic leaves the document when it holds fewer tokens than this
    collapsed: bool = False


# While learning, more sweeps than these cost time and do not improve held-out perplexity.
LEARNING = LocalStep(max_sweeps=12, tolerance=5e-3, prune_below=0.03)
LEARNING_COLLAPSED = LocalStep(max_sweeps=6, tolerance=5e-3, prune_below=0.0, collapsed=True)
SCORING = LocalStep(max_sweeps=100, tolerance=1e-4, prune_below=1e-3)


@dataclass(frozen=True, slots=True)
class Posterior:
    """The variational posterior of each document in a batch."""

    batch: Counts
    alpha: Floats  # (K,)
    shares: Floats  # (documents, K) gamma - alpha
    parts: list[tuple[slice, Floats]]  # runs of documents, each with its packed count * phi
    n_threads: int

    def expected_counts(self, out: Floats) -> Floats:
        """Fill `out` (U, K) with the expected count of each word in each topic."""

        def add(owned: slice) -> None:
            out[owned] = 0
            for docs, packed in self.parts:
                local_kernels.add_expected_counts(
                    _starts(self.batch, docs),
                    self.batch.rows,
                    self.shares[docs],
                    packed,
                    owned.start,
                    owned.stop,
                    out,
                )

        threads.run(add, threads.split(len(out), self.n_threads), self.n_threads)
        return out

    def elbo(self, beta: Floats) -> float:
        """The bound on log p(words | alpha, beta) for the batch. `beta` is (U, K)."""
        batch, bounds = self.batch, np.empty(self.batch.n_docs)

        def bound(docs: slice) -> None:
            local_kernels.bound_documents(
                _starts(batch, docs),
                batch.rows,
                batch.counts,
                beta,
                self.alpha,
                self.shares[docs],
                bounds[docs],
            )

        threads.run(bound, [docs for docs, _ in self.parts], self.n_threads)
        return float(bounds.sum())


def e_step(
    batch: Counts, b: Floats, alpha: Floats, step: LocalStep, n_threads: int = 1
) -> Posterior:
    """`b` (U, K) is each word's weight in each topic."""
    shares = np.empty((batch.n_docs, len(alpha)), np.float32)

    def infer(docs: slice) -> tuple[slice, Floats]:
        return docs, local_kernels.infer_documents(
            _starts(batch, docs),
            batch.rows,
            batch.counts,
            b,
            alpha,
            step.collapsed,
            step.max_sweeps,
            step.tolerance,
            step.prune_below,
            shares[docs],
        )

    # More parts than threads, because documents differ in length.
    parts = threads.split(batch.n_docs, 1 if n_threads == 1 else 3 * n_threads)
    return Posterior(batch, alpha, shares, threads.run(infer, parts, n_threads), n_threads)


def _starts(batch: Counts, docs: slice) -> Ints:
    return batch.starts[docs.start : docs.stop + 1]
