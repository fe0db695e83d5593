PYTHON ?= python3
DEV := .venv-dev/bin
# The tests start Python often, and only what they import is compiled.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test faults lint docs references clean

demo: .venv/.installed
	@.venv/bin/online-lda demo

test: lint
	$(DEV)/pytest -n 3 --dist loadfile --no-loadscope-reorder $(ARGS)

faults: .venv-dev/.installed
	$(DEV)/pytest tests/faults --long --timeout 1800 $(ARGS)

lint: .venv-dev/.installed
	$(DEV)/ruff check
	$(DEV)/ruff format --check
	$(DEV)/mypy
	$(DEV)/lint-imports

docs: .venv-dev/.installed
	$(DEV)/mkdocs build --strict

references: .venv-dev/.installed
	$(DEV)/python -m scripts.references

clean:
	rm -rf .venv .venv-dev online-lda-demo dist site

.venv/.installed: PACKAGE = .[cluster,serve]
.venv-dev/.installed: PACKAGE = .[dev]
.venv-dev/.installed: FLAGS = --no-compile
.venv/.installed .venv-dev/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Name one: make PYTHON=python3.12")'
	@echo "Installing into $(@D)"
	@$(PYTHON) -m venv $(@D)
	@$(@D)/bin/python -m pip install --quiet --disable-pip-version-check $(FLAGS) --editable '$(PACKAGE)'
	@touch $@
