import os
import shutil
import subprocess
import sys
from importlib import import_module
from itertools import count

import numba
import pytest

from online_lda._kernels import cache, e_step_kernels, fingerprint, simd, sparse_kernels
from online_lda._kernels.compiler import inline
from online_lda._text import table_kernels
from online_lda._text.phrases import kernels as phrase_kernels

SOURCES = {
    "__init__": "",
    "numbers": "import numpy as np\nNAMED = 1\nDOTTED = 20\nTABLE = np.array([300])\nUNUSED = 7",
    "deep": "from toy.numbers import TABLE\n@inline\ndef deep(): return TABLE[0] + 4000",
    "helper": "from toy.deep import deep\n@inline\ndef helper(): return deep()",
    "main": "from toy import numbers\nfrom toy.numbers import NAMED\n"
    "from toy.helper import helper\n"
    "@kernel\ndef total(): return NAMED + numbers.DOTTED + helper()",
}


class Toy:
    """A package with one kernel. Each run imports a new copy, as a new process would."""

    def __init__(self, root):
        self._roots = (root / str(n) for n in count())
        self.folder = next(self._roots) / "toy"
        self.folder.mkdir(parents=True)
        for name, text in SOURCES.items():
            header = "from online_lda._kernels.compiler import inline, kernel\n"
            (self.folder / f"{name}.py").write_text(header + text)

    def edit(self, name, old, new):
        file = self.folder / f"{name}.py"
        file.write_text(file.read_text().replace(old, new))

    def load(self):
        self.folder = shutil.copytree(self.folder, next(self._roots) / "toy")
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(self.folder.parent)
            patch.setattr(sys, "dont_write_bytecode", True)
            return import_module("toy.main").total

    def run(self, total=None):
        """The kernel's answer, and whether it was compiled."""
        total = total or self.load()
        try:
            return total(), bool(total.stats.cache_misses)
        finally:
            for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
                del sys.modules[name]

    def cached(self):
        return list(self.folder.glob("__pycache__/*.kernel"))


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    return Toy(tmp_path)


def test_a_helper_is_compiled_once_for_all_the_constants_that_it_gets():
    scaled = inline(lambda x, factor, negates: -x * factor if negates else x * factor)
    total = numba.njit(lambda x: scaled(x, 2, False) + scaled(x, 30, True) + scaled(x, 400, False))
    assert total(1) == 372
    assert len(scaled.signatures) == 1


def test_the_library_can_be_imported_by_a_program_that_has_turned_numba_off():
    command = sys.executable, "-c", "from online_lda import OnlineLDA, load"
    result = subprocess.run(command, env=os.environ | {"NUMBA_DISABLE_JIT": "1"})
    assert result.returncode == 0


def test_a_kernel_is_compiled_again_only_when_something_in_it_changes(toy):
    assert toy.run() == (4321, True)
    toy.edit("numbers", "UNUSED = 7", "UNUSED = 8")
    assert toy.run() == (4321, False)
    for name, old, new, answer in [
        ("numbers", "NAMED = 1", "NAMED = 2", 4322),
        ("numbers", "20", "30", 4332),
        ("numbers", "300", "400", 4432),
        ("deep", "4000", "5000", 5432),
    ]:
        toy.edit(name, old, new)
        assert toy.run() == (answer, True)
    assert len(toy.cached()) == 1


def test_an_upgrade_under_a_running_process_does_not_pass_old_code_off_as_new(toy):
    running = toy.load()
    toy.edit("deep", "4000", "5000")
    assert toy.run(running) == (4321, True)
    assert toy.run() == (5321, True)


def test_a_file_that_was_cut_short_is_replaced(toy):
    toy.run()
    (file,) = toy.cached()
    os.truncate(file, 1000)
    assert [toy.run(), toy.run()] == [(4321, True), (4321, False)]


@pytest.mark.parametrize(
    ("edited", "affected"),
    [(simd, e_step_kernels.infer_documents), (table_kernels, phrase_kernels.add)],
)
def test_our_kernels_depend_on_the_files_of_their_helpers(edited, affected, monkeypatch):
    def fingerprints():
        return [fingerprint.fingerprint(k.py_func) for k in (affected, sparse_kernels.distinct)]

    before, real = fingerprints(), fingerprint.file_hash
    monkeypatch.setattr(fingerprint, "file_hash", lambda p: "" if p == edited.__file__ else real(p))
    assert [old == new for old, new in zip(before, fingerprints(), strict=True)] == [False, True]


def test_prebuilt_code_is_used_only_by_a_processor_that_can_run_it(toy, tmp_path, monkeypatch):
    name, features = cache.BASELINE
    build = "import sys, pathlib, toy.main, online_lda._kernels.cache as c; toy.main.total(); "
    build += "c.copy_used_kernels(pathlib.Path(sys.argv[1]))"
    env = os.environ | {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features}
    command = [sys.executable, "-B", "-c", build, tmp_path / "prebuilt"]
    subprocess.run(command, env=env, cwd=toy.folder.parent, check=True)
    shutil.rmtree(toy.folder / "__pycache__")
    monkeypatch.setattr(cache, "PREBUILT", tmp_path / "prebuilt")
    assert toy.run() == (4321, not cache.can_run_baseline())

    # The same code, as if it needed an instruction that this processor lacks.
    (file,) = cache.PREBUILT.iterdir()
    newer = cache.Processor(name, f"{features},+future")
    monkeypatch.setattr(cache, "BASELINE", newer)
    total = toy.load()
    triple, *_ = total.targetctx.codegen().magic_tuple()
    file.rename(file.with_name(total._cache._file_name((), triple, newer)))
    shutil.rmtree(toy.folder / "__pycache__", ignore_errors=True)
    assert toy.run(total) == (4321, True)
