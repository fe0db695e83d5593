"""Runs the command in a fork of a process that has loaded the kernels, which saves two seconds."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

_STREAMS = "stdin", "stdout", "stderr"

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["tests.warm", __name__])


def run(arguments, env, stdin, timeout, prepare):
    """`prepare` is called in the fork, before the command."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in _STREAMS]
        for file, text in zip(files, (stdin, "", ""), strict=True):
            file.write_text(text)
        process = _context.Process(target=_main, args=(arguments, env, files, prepare))
        process.start()
        try:
            process.join(timeout)
        finally:  # or pytest would wait for it at exit, after a test has run out of time
            process.kill()
            process.join()
        outputs = (file.read_text() for file in files[1:])
        return subprocess.CompletedProcess(arguments, process.exitcode, *outputs)


class _Running:
    """The part of `subprocess.Popen` that tests use."""

    def __init__(self, process, stderr):
        self._process, self.pid, self.log = process, process.pid, stderr.read_text
        self.kill = process.kill

    def poll(self):
        return self._process.exitcode

    def wait(self, seconds):
        self._process.join(seconds)
        assert self.poll() is not None, self.log()
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)


@contextmanager
def background(arguments, env):
    """As `processes.background`, for a test that starts the command many times."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in _STREAMS]
        for file in files:
            file.touch()
        process = _context.Process(target=_main, args=([*map(str, arguments)], env, files, None))
        process.start()
        try:
            yield _Running(process, files[-1])
        finally:
            process.kill()
            process.join()


def _main(arguments, env, files, prepare):
    from online_lda_workers.cli import main

    for descriptor, file in enumerate(files):
        os.dup2(os.open(file, os.O_RDWR), descriptor)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[1:] = arguments
    if prepare:
        prepare()
    main()
