"""Training to a real S3 server on this machine, compared with training to a folder."""

import json
import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from unittest.mock import patch

from benchmarks.harness.experiment import Experiment
from benchmarks.harness.processes import ROOT, in_background, run_online_lda
from benchmarks.harness.table import Measurement
from benchmarks.harness.timing import interleaved_medians
from scripts.free_port import free_port

_LONG_RUN_SECONDS = 40  # long enough for five snapshots


def training_speed(experiment: Experiment) -> Iterator[Measurement]:
    """Measure texts per second of the clock, from the command's start to its exit."""
    texts, runs = experiment.corpus.texts, count()
    source, folder = experiment.scratch / "texts.jsonl", experiment.scratch / "store-model"
    source.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))

    def seconds(model: Path | str, passes: int) -> float:
        shutil.rmtree(folder, ignore_errors=True)
        options = *experiment.train_options(model), "--passes", passes, "--no-refine"
        return run_online_lda("train", source, *options).wall_seconds

    with _s3_server(experiment.scratch / f"s3-{experiment.seed}"):
        seconds("s3://models/warm-up", 1)
        one_pass = seconds(folder, 1)
        further_pass = max((seconds(folder, 5) - one_pass) / 4, 0.01)
        for passes in 1, 1 + int(_LONG_RUN_SECONDS / further_pass):
            to_store, to_folder = interleaved_medians(
                lambda passes=passes: seconds(f"s3://models/run-{next(runs)}", passes),
                lambda passes=passes: seconds(folder, passes),
            )
            n_texts = passes * len(texts)
            measure = f"Texts a second to an S3 server: a run of {to_folder:.0f} s, with start-up"
            yield Measurement(measure, n_texts / to_store, "to a folder", n_texts / to_folder)


@contextmanager
def _s3_server(folder: Path) -> Iterator[None]:
    """Run SeaweedFS, and point child processes at it."""
    port = free_port()
    env = {name: value for name, value in os.environ.items() if not name.startswith("AWS_")} | {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
        "AWS_ACCESS_KEY_ID": "dev",
        "AWS_SECRET_ACCESS_KEY": "dev-secret",
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    command = ROOT / "scripts" / "dev-s3", "--port", port, "--dir", folder
    with (
        in_background(*command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as server,
        patch.dict(os.environ, env, clear=True),
    ):
        if not any(b"dev-s3: ready" in line for line in server.stderr):
            raise SystemExit("the S3 server did not start. Try scripts/dev-s3.")
        yield
        server.kill()
    shutil.rmtree(folder)
