"""The kernels that the Dockerfile builds into the image."""

import os
import re
import shutil
import subprocess
import sys

import httpx

from online_lda._kernels.cache import PREBUILT
from tests.corpus import planted_records, write_lines
from tests.processes import ROOT, run, serving, wait_until_ready

MODULE = "online_lda_workers.compile_kernels"
# Loading a kernel prepares only numba's runtime, and LLVM aborts if it needs another symbol.
PRINT_MISSING_SYMBOLS = """
import pathlib, pickletools, sys
import llvmlite.binding as llvm
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys
rtsys.initialize(cpu_target.target_context)
runtime = {function.name for function in rtsys.library.get_defined_functions()}
for file in pathlib.Path(sys.argv[1]).iterdir():
    values = [value for _, value, _ in pickletools.genops(file.read_bytes())]
    module = llvm.parse_bitcode(next(v for v in values if type(v) is bytes and v[:2] == b"BC"))
    needed = {s.name for s in [*module.functions, *module.global_variables] if s.is_declaration}
    for name in needed - runtime:
        if not (name.startswith("llvm.") or llvm.address_of_symbol(name)):
            print(file.name, name)
"""


def test_with_the_built_in_kernels_no_service_compiles(long, tmp_path):
    """Compiling for the baseline is slow. Without --long, this processor's cache is built in."""
    assert f"&& python -m {MODULE} " in (ROOT / "Dockerfile").read_text()
    site, compiled = tmp_path / "site", tmp_path / "compiled"
    package = site / "online_lda"
    shutil.copytree(ROOT / "online_lda", package, ignore=shutil.ignore_patterns("*.kernel"))
    prebuilt = site / PREBUILT.relative_to(ROOT)
    path = os.pathsep.join([str(site), str(ROOT / "workers")])
    installed = {"PYTHONPATH": path, "PYTHONSAFEPATH": "1", "NUMBA_CACHE_DIR": str(compiled)}
    if long:
        subprocess.run([sys.executable, "-m", MODULE], env=os.environ | installed, check=True)
    else:
        build = f"import sys, {MODULE} as m; m.PREBUILT /= sys.argv[1]; m.prebuild()"
        subprocess.run([sys.executable, "-c", build, prebuilt], check=True)

    for file in package.rglob("*.py"):
        module = ".".join(file.relative_to(package).with_suffix("").parts)
        for name in re.findall(r"^@kernel\ndef (\w+)", file.read_text(), re.M):
            assert list(prebuilt.glob(f"{module}.{name}.*")), f"run_every_kernel misses {name}"
    assert not subprocess.check_output([sys.executable, "-c", PRINT_MISSING_SYMBOLS, prebuilt])
    # numba takes three seconds to compile the error of `a[:] = b` or `np.diff`. Write a loop.
    assert not [f.name for f in prebuilt.iterdir() if b"cannot assign slice" in f.read_bytes()]

    records = [*planted_records(3000), '{"text": "Café 東京"}'.encode(), b'{"tokens": ["a"]}', b"{"]
    docs, model = write_lines(tmp_path / "docs.jsonl", records), tmp_path / "model"
    run("train", docs, "--model", model, "-k", 5)
    write_lines(docs, records * 2)
    run("train", docs, "--model", model, "--threads", 2, env=installed, fresh=True)
    run("score", model, docs, env=installed, fresh=True)
    with serving(model, env=os.environ | installed) as url:
        wait_until_ready(url)
        asked = {"documents": ["astroaa", {"a": 2}]}
        httpx.post(f"{url}/v1/score", json=asked, timeout=60).raise_for_status()
        for route in "/v1/topics", "/v1/model", "/report.json":
            httpx.get(url + route, timeout=60).raise_for_status()
    assert not list(compiled.rglob("*.kernel"))
