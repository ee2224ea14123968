# make install, test, lint and bench.

PYTHON ?= python3
VENV   ?= .venv

.PHONY: install test lint bench

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml $(wildcard svct_tools/physics/*.[ch])
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --editable '.[dev]'
	touch $@

test: install
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest -n auto --maxprocesses 4 --dist worksteal

lint: install
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports --no-cache

bench: install
	$(VENV)/bin/pip install --quiet --editable '.[bench]'
	$(VENV)/bin/python -m benchmarks $(BENCH)
