PYTHON ?= python3
THOROUGH ?= 1
BIN := .venv/bin
# Without bytecode, each process that a test starts would compile the package again. And the cores are taken already.
PYTEST := PYTHONDONTWRITEBYTECODE= OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n auto --dist worksteal

.PHONY: demo test test-thorough test-unit test-browser lint samples screenshots bench

demo: .venv/.ready
	$(BIN)/evalglass-tui --demo

test: .venv/.ready
	$(PYTEST)

test-thorough: .venv/.ready
	THOROUGH=$(THOROUGH) $(PYTEST) -m seeded

test-unit: .venv/.ready
	$(PYTEST) tests/unit

test-browser: .venv/.ready-for-a-browser
	$(PYTEST) tests/browser

lint: .venv/.ready-to-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

samples: .venv/.ready
	$(BIN)/python sample_runs/tools/generate.py

screenshots: .venv/.ready-for-a-browser
	PYTHONPATH=sample_runs/tools $(BIN)/python -m scripts.screenshots

bench: .venv/.ready
	PYTHONPATH=sample_runs/tools $(BIN)/python -m benchmarks $(BENCH)

.venv/.ready: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@

.venv/.ready-to-lint: .venv/.ready
	$(BIN)/pip install --quiet --editable '.[test,lint]'
	touch $@

.venv/.ready-for-a-browser: .venv/.ready
	$(BIN)/pip install --quiet --editable '.[test,browser]'
	touch $@
