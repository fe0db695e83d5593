"""Names for training on a stream: the learner, its step, and checks of its health."""

from online_lda._corpus.batches import Batch, Batcher
from online_lda._inference.statistics import Statistics
from online_lda._kernels.threads import BackgroundJobs
from online_lda._learning.learner import Learner
from online_lda._learning.minibatches import EncodedBatch, StreamBatch
from online_lda._learning.refinement import Refinement
from online_lda._learning.rounds import Round, RoundParameters, WordSummary
from online_lda._learning.step import Diagnostics, Observer, step
from online_lda._quality.diagnosis import (
    Fault,
    Faults,
    missing_stop_words,
)
from online_lda._quality.stream_health import StreamHealth, TopicHealth
from online_lda._quality.training_log import TrainingLog

__all__ = [
    "BackgroundJobs",
    "Batch",
    "Batcher",
    "Diagnostics",
    "EncodedBatch",
    "Fault",
    "Faults",
    "Learner",
    "Observer",
    "Refinement",
    "Round",
    "RoundParameters",
    "Statistics",
    "StreamBatch",
    "StreamHealth",
    "TopicHealth",
    "TrainingLog",
    "WordSummary",
    "missing_stop_words",
    "step",
]
