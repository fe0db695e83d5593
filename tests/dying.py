"""Makes a trainer's process signal itself at a chosen step, so that it cannot outrun the test."""

import itertools
import os
import pkgutil
import signal

from online_lda._snapshots import container
from online_lda_workers.io import file_sink, source
from online_lda_workers.train.trainer import Trainer


def after_step(fatal):
    """Kill the process after step number `fatal` of its second checkpoint, printing its name."""
    steps, checkpoints = [], []

    def step(name):
        # Only some checkpoints have dead letters to sync, so the count starts after that.
        if len(checkpoints) == 1 and (steps or name == "confirm"):
            steps.append(name)
        if len(steps) == fatal:
            print(name, flush=True)
            os.kill(os.getpid(), signal.SIGKILL)

    for call in "fsync", "link", "replace", "unlink":
        _after(os, call, step)
    _after(file_sink.FileSink, "confirm", step)
    _after(container, "save_file", step)
    _after(source.Source, "report_progress", step)
    _after(Trainer, "checkpoint", checkpoints.append)


def _after(owner, name, action):
    original = getattr(owner, name)

    def wrapped(*arguments, **options):
        result = original(*arguments, **options)
        action(name)
        return result

    setattr(owner, name, wrapped)


def after_call(target, fatal=1, stop=signal.SIGKILL):
    """Signal the process when call number `fatal` of a function returns. `target` is its name."""
    owner, _, name = target.rpartition(".")
    calls = itertools.count(1)

    def count(_):
        if next(calls) == fatal:
            os.kill(os.getpid(), stop)

    _after(pkgutil.resolve_name(owner), name, count)


def after_records(fatal, stop=signal.SIGKILL):
    """Signal the process once records have been added to a minibatch `fatal` times."""
    after_call("online_lda_workers.train.pending.PendingBatch.add", fatal, stop)
