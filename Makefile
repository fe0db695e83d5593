PYTHON ?= python3
DEV := .venv-dev/bin
LOWEST_BIN := NUMBA_CACHE_DIR=$(CURDIR)/.venv-lowest/kernels .venv-lowest/bin
PYTEST := pytest -n 3 --dist loadfile --no-loadscope-reorder
# The tests that need no server and no other program.
QUICK := tests/library tests/workers tests/test_structure.py \
	tests/release --ignore tests/release/test_installation.py
# Between them, these use every dependency. The slowest file, for boto3, is first, so that the
# others run beside it. The last two use cryptography and distributed.
LOWEST := tests/store/test_library.py \
	tests/library/text tests/library/input/test_files.py tests/library/input/test_messages.py \
	tests/library/input/test_excel.py tests/library/input/test_parquet.py \
	tests/workers/score/test_tables.py \
	tests/library/kernels/test_kernels.py tests/library/batch/test_fit_batch.py \
	tests/library/api/test_ecosystem.py tests/library/snapshots/test_snapshots.py \
	tests/library/report tests/library/analysis/test_figures.py tests/library/analysis/test_trends.py \
	tests/release/test_released_snapshots.py \
	tests/workers/api/test_api.py tests/workers/cli/test_reading_commands.py \
	tests/workers/train/test_train.py tests/workers/io/test_schema_formats.py \
	tests/broker/security/test_tls_files.py \
	tests/faults/test_cluster.py::test_a_worker_leaves_just_before_the_model_is_sent
# The tests start Python often, and only what they import is compiled.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test quick faults lowest lowest-kernels lint docs references lock clean

demo: .venv/.installed
	@.venv/bin/online-lda demo

test: lint docs
	$(DEV)/$(PYTEST) $(ARGS)

quick: .venv-dev/.installed
	$(DEV)/$(PYTEST) $(QUICK) $(ARGS)

faults: .venv-dev/.installed
	$(DEV)/pytest tests/faults tests/store/test_lease.py --long --timeout 7200 $(ARGS)

# Some of the tests, with each dependency at the lower bound that pyproject.toml gives it.
lowest: .venv-lowest/.installed
	$(LOWEST_BIN)/$(PYTEST) $(LOWEST) $(ARGS)

# Compiles its kernels in advance, which CI does with the time that `make test` leaves idle.
lowest-kernels: .venv-lowest/.installed
	$(LOWEST_BIN)/python -m tests.warm

.venv-lowest/.installed: .venv-dev/.installed
	$(DEV)/uv venv --quiet --clear --python $(DEV)/python .venv-lowest
	$(DEV)/uv pip compile --quiet pyproject.toml --extra cluster --extra excel --extra parquet \
		--extra korean --extra pkcs12 --extra registry --extra s3 --extra serve \
		--extra plot --extra sklearn \
		--python .venv-lowest --resolution lowest-direct --no-deps -o .venv-lowest/bounds.txt
	$(DEV)/uv pip install --quiet --python .venv-lowest -c .venv-lowest/bounds.txt -e '.[test]'
	@touch $@

lint: .venv-dev/.installed
	$(DEV)/ruff check
	$(DEV)/ruff format --check
	$(DEV)/mypy
	$(DEV)/lint-imports

docs: .venv-dev/.installed
	NO_MKDOCS_2_WARNING=1 $(DEV)/mkdocs build --strict

references: .venv-dev/.installed
	$(DEV)/python -m scripts.references

# It keeps the pins that still fit. ARGS=--upgrade moves them all.
# It does not reinstall .venv-dev first, since the old pins may not fit pyproject.toml any more.
lock:
	@test -x $(DEV)/uv || $(MAKE) .venv-dev/.installed
	$(DEV)/uv pip compile --quiet pyproject.toml --all-extras --universal --python-version 3.11 \
		--no-annotate --custom-compile-command 'make lock' -o requirements.lock $(ARGS)

clean:
	rm -rf .venv .venv-dev .venv-lowest online-lda-demo dist site

.venv/.installed: PACKAGE = --editable '.[cluster,serve]'
.venv-dev/.installed: PACKAGE = --no-compile --constraint requirements.lock --editable '.[dev]'
.venv-dev/.installed: requirements.lock
.venv/.installed .venv-dev/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Name one: make PYTHON=python3.12")'
	@echo "Installing into $(@D)"
	@$(PYTHON) -m venv $(@D)
	@$(@D)/bin/python -m pip install --quiet --disable-pip-version-check $(PACKAGE)
	@touch $@
