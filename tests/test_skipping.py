"""A machine that lacks a server's program is told what was skipped, and how to get it."""

import os
import subprocess
import sys

from tests.processes import ROOT


def run_without_programs(tmp_path, **variables):
    env = {name: value for name, value in os.environ.items() if name != "CI"}
    # A temporary folder of its own keeps it from waiting for the lock of the run that started it.
    command = [sys.executable, "-m", "pytest", "tests/broker/test_feed.py", "-q"]
    command += ["--basetemp", tmp_path / "run", "-p", "no:cacheprovider"]
    env |= {"PATH": str(tmp_path), **variables}
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)


def test_a_missing_program_is_named_with_its_package_and_fails_only_in_ci(tmp_path):
    done = run_without_programs(tmp_path)
    assert done.returncode == 0, done.stdout
    assert "Java 17 or later, for Kafka\n    tests/broker/test_feed.py" in done.stdout
    assert "apt-get install chromium curl default-jre-headless" in done.stdout
    assert run_without_programs(tmp_path, CI="true").returncode == 1
