# Each target sets up what it needs, in .venv.
.PHONY: demo lint test test-cluster test-gpu browser

PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/python -m pip install --constraint constraints.txt
NEW_ENOUGH := -c 'import sys; sys.exit(sys.version_info < (3, 11))'
export PATH := $(CURDIR)/$(BIN):$(PATH)

demo: .venv/installed
	$(BIN)/talktag all

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile rules
	$(BIN)/snakemake --lint

# Each worker keeps its own copy of torch in memory.
test: .venv/installed browser
	$(BIN)/pytest -n auto --maxprocesses 4

# Only here, because the Slurm plugin slows every start of Snakemake.
test-cluster: .venv/installed
	$(INSTALL) --editable ".[dev,slurm]"
	$(BIN)/pytest -m cluster

# On a machine with a GPU: `make test-gpu`, or `make test-gpu DEVICE=cuda:1`.
test-gpu: .venv/installed
	$(BIN)/python benchmarks/check_gpu.py --device $(or $(DEVICE),auto)

browser: .venv/installed
	command -v chromium \
	|| { [ "$$(id -u)" = 0 ] && command -v apt-get && apt-get update -qq && apt-get install -y -qq chromium; } \
	|| $(BIN)/playwright install chromium

# A .venv that cannot work is made anew, by a Python that is not its own.
.venv/installed: constraints.txt pyproject.toml
	@$(BIN)/python $(NEW_ENOUGH) 2>/dev/null && $(BIN)/python -c 'import pip' 2>/dev/null || { \
		PATH="$${PATH#*:}"; \
		$(PYTHON) $(NEW_ENOUGH) || { echo "talktag needs Python 3.11 or later, and $(PYTHON) is not." \
			"Name one, as in: make $(MAKECMDGOALS) PYTHON=python3.11" >&2; exit 1; }; \
		$(PYTHON) -m venv --clear .venv || { rm -rf .venv; exit 1; }; }
	$(INSTALL) --editable ".[dev]"
	touch $@
