"""The command, killed after the Nth step of its second checkpoint: `dying N ARGUMENTS...`."""

import itertools
import os
import signal
import sys

from online_lda._snapshots import container
from online_lda_workers import cli, files, streams
from online_lda_workers.trainer import Trainer

fatal, steps, checkpoints = int(sys.argv.pop(1)), itertools.count(1), []


def after(owner, name, action):
    original = getattr(owner, name)

    def wrapped(*arguments, **options):
        result = original(*arguments, **options)
        action(name)
        return result

    setattr(owner, name, wrapped)


def step(name):
    if len(checkpoints) == 1 and next(steps) == fatal:
        print(name, flush=True)
        os.kill(os.getpid(), signal.SIGKILL)


for call in "fsync", "link", "replace", "unlink":
    after(os, call, step)
after(files.FileSink, "confirm", step)
after(container, "save_file", step)
after(streams.Source, "report_progress", step)
after(Trainer, "checkpoint", checkpoints.append)
cli.main()
