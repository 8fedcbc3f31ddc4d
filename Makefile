# Each target builds what it needs from python3 alone: uv goes into .tools, and the locked environment into .venv.
PYTHON ?= python3
BIN := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
EXE := $(if $(filter Windows_NT,$(OS)),.exe)
UV := .tools/$(BIN)/uv$(EXE)
SYNC := $(UV) sync --python .tools/$(BIN)/python$(EXE) --compile-bytecode
RUN := .venv/$(BIN)/
LAB_READY := .venv/.lab-ready
READY := .venv/.ready
PYTEST := $(RUN)pytest -n 2 --dist loadfile
NBVAL := --nbval-lax --nbval-current-env --nbval-cell-timeout 300

.PHONY: lab check test test-slow test-all lint notebooks

lab check: $(LAB_READY)
	$(RUN)ascendsim $@ $(ARGS)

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

notebooks: $(READY)
	$(RUN)python -m tools.notebooks $(ARGS)

$(UV):
	@$(PYTHON) -c "import sys; sys.exit(sys.version_info < (3, 11))" 2>/dev/null || { \
	  echo "ascendsim needs Python 3.11 or newer, and $(PYTHON) is missing or older." \
	    "Install one and name it, as in: make lab PYTHON=python3.12" >&2; exit 1; }
	@$(PYTHON) -c "import ensurepip, venv" 2>/dev/null || { \
	  echo "$(PYTHON) cannot create virtual environments." \
	    "On Debian and Ubuntu: sudo apt install python3-venv" >&2; exit 1; }
	$(PYTHON) -m venv .tools
	.tools/$(BIN)/python -m pip install --quiet --disable-pip-version-check uv

# A learner does not wait for the test tools. --inexact keeps them where they are already installed.
$(LAB_READY): pyproject.toml uv.lock | $(UV)
	$(SYNC) --frozen --no-dev --inexact
	touch $@

$(READY): pyproject.toml uv.lock | $(UV)
	$(SYNC) --locked
	touch $@ $(LAB_READY)
