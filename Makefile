PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: run serve test lint docs test-docs test-install bench local-model

run: $(VENV)/base
	$(BIN)/agirace run $(ARGS)

serve: $(VENV)/dev
	$(BIN)/agirace serve $(ARGS)

test: $(VENV)/dev
	$(BIN)/python -m compileall -q src  # many tests start a process, which may be told to keep no bytecode
	$(BIN)/python -m pytest --quiet --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/dev
	$(BIN)/python -m scripts.reference

test-docs: $(VENV)/dev
	$(BIN)/python -m pytest --quiet --numprocesses 2 tests/slow/docs.py

test-install: $(VENV)/dev
	$(BIN)/python -m pytest --quiet --numprocesses 2 tests/slow/install.py

bench: $(VENV)/dev
	$(BIN)/python -m benchmarks --write $(ARGS)

local-model: $(VENV)/base
	scripts/play-local-model $(ARGS)

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/base: pyproject.toml constraints.txt | $(VENV)/pyvenv.cfg
	$(INSTALL) .
	touch $@

$(VENV)/dev: pyproject.toml constraints.txt | $(VENV)/pyvenv.cfg
	$(INSTALL) ".[dev]"
	touch $@ $(VENV)/base
