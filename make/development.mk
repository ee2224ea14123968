# make install, test, lint, bench and gpu-check.

PYTHON ?= python3
VENV   ?= .venv

.PHONY: install test lint bench gpu-check

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml $(wildcard svct_tools/physics/*.[ch] svct_tools/priors/compiled/*.[ch])
	@echo 'Installing svct into $(VENV)'
	@test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	@$(VENV)/bin/pip install --quiet --editable '.[dev]'
	@touch $@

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

gpu-check: install
	$(VENV)/bin/python -m benchmarks gpu
