"""Importing this loads the kernels, and fills their cache if need be."""

import online_lda_workers.cli
import online_lda_workers.io.kafka.clients
import online_lda_workers.score.job
import online_lda_workers.train.job  # noqa: F401
from online_lda_workers.compile_kernels import run_every_kernel

run_every_kernel()
