"""The input of the batch algorithms, and the estimate that each of their passes yields."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from online_lda._arrays import Doubles, Floats
from online_lda._corpus.counts import Counts
from online_lda._inference.e_step import Posterior, learning_e_step
from online_lda._inference.word_weights import WordWeights


class Estimate(NamedTuple):
    """The model after one pass of a batch algorithm."""

    counts: Callable[[], Floats]  # returns N, (V, K). Call it before the next pass.
    alpha: Doubles  # (K,)
    eta: float
    objective: float  # in nats, of the whole corpus


@dataclass(frozen=True, slots=True)
class InitialEstimate:
    """A corpus and rough topics for it, from which a batch algorithm starts."""

    pieces: Sequence[Counts]  # the corpus, in parts that are small enough for one E-step
    beta: Floats  # (V, K)
    alpha: Doubles  # (K,)
    eta: float
    learns_alpha: bool = False
    learns_eta: bool = False
    n_threads: int = 1

    def posteriors(self, counts: Floats | None = None) -> Iterator[Posterior]:
        """Run the E-step on each piece, adding its expected counts to any `counts`, (V, K)."""
        beta = WordWeights.of(self.beta)
        for piece in self.pieces:
            posterior = learning_e_step(
                piece, beta, self.alpha, self.learns_alpha, n_threads=self.n_threads
            )
            assert isinstance(posterior, Posterior)
            if counts is not None:
                posterior.add_to(counts, self.n_threads)
            yield posterior
