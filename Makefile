PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed

.PHONY: demo workbench test test-large lint reference benchmark constraints

demo: $(READY)
	$(BIN)/incrowd demo

# Not the clone itself, so that no personal data lands beside the source. Name your own with DIR=.
DIR ?= incrowd-workbench
workbench: $(READY)
	mkdir -p '$(DIR)'
	$(BIN)/incrowd workbench '$(DIR)'

# Where Python may not write bytecode itself, every subprocess would compile the source again.
# Two processes fill two cores, so more threads would only wait for each other.
test: $(READY)
	$(BIN)/python -m compileall -q src
	OPENBLAS_NUM_THREADS=1 POLARS_MAX_THREADS=1 $(BIN)/python -m pytest -n 2 --dist loadgroup --no-loadscope-reorder

test-large: $(READY)
	INCROWD_LARGE=1 $(BIN)/python -m pytest tests/cluster -k workers_memory

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports

reference: $(READY)
	$(BIN)/python docs/reference.py

benchmark: $(READY)
	$(BIN)/python benchmarks/run.py

# After a change of dependencies: pin what the environment now holds.
constraints:
	$(BIN)/python -m pip freeze --exclude-editable > constraints.txt

$(READY): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Incrowd needs Python 3.11 or later: try make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
