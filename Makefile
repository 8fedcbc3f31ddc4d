# Each target builds what it needs from python3 alone: uv goes into .tools, and the locked environment into .venv.
PYTHON ?= python3
BIN := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
UV := .tools/$(BIN)/uv
RUN := .venv/$(BIN)/
READY := .venv/.ready
PYTEST := $(RUN)pytest -n 2 --dist loadfile
NBVAL := --nbval-lax --nbval-current-env --nbval-cell-timeout 300

.PHONY: lab test test-slow test-all lint notebooks

lab: $(READY)
	$(RUN)ascendsim lab $(ARGS)

test: lint
	$(PYTEST) -m "not slow" $(NBVAL) tests notebooks solutions

test-slow: $(READY)
	$(PYTEST) -m slow

test-all: test test-slow

lint: $(READY)
	$(RUN)ruff check .
	$(RUN)ruff format --check .
	$(RUN)mypy
	$(RUN)lint-imports

$(UV):
	$(PYTHON) -m venv .tools
	.tools/$(BIN)/python -m pip install --quiet uv

$(READY): pyproject.toml uv.lock | $(UV)
	$(UV) sync --locked --compile-bytecode
	touch $@
