"""Names for training on a stream: the learner, its step, and checks of its health."""

from online_lda._adaptation.generations import Birth
from online_lda._corpus.batches import Batch, Batcher
from online_lda._inference.statistics import Statistics
from online_lda._kernels.threads import BackgroundJobs
from online_lda._learning.learner import Learner
from online_lda._learning.minibatches import EncodedBatch, Minibatch, StreamBatch
from online_lda._learning.refinement import Refinement
from online_lda._learning.rounds import Round, RoundParameters, WordSummary
from online_lda._learning.step import Diagnostics, Observer, step
from online_lda._quality.birth_log import log_births
from online_lda._quality.diagnosis import (
    Fault,
    Faults,
    SortedInputCheck,
    diagnose_stream,
    missing_stop_words,
)
from online_lda._quality.stream_health import StreamHealth, TopicHealth

__all__ = [
    "BackgroundJobs",
    "Batch",
    "Batcher",
    "Birth",
    "Diagnostics",
    "EncodedBatch",
    "Fault",
    "Faults",
    "Learner",
    "Minibatch",
    "Observer",
    "Refinement",
    "Round",
    "RoundParameters",
    "SortedInputCheck",
    "Statistics",
    "StreamBatch",
    "StreamHealth",
    "TopicHealth",
    "WordSummary",
    "diagnose_stream",
    "log_births",
    "missing_stop_words",
    "step",
]
