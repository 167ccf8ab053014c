PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo check api signatures bench

demo: .venv/installed
	$(BIN)/foldml depths data/iris.csv --target species

check: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/foldml compile
	$(BIN)/pytest -q -n auto

api: .venv/installed-dev
	$(BIN)/python -m docs.api

SIGNATURES := src/foldml/_runtime/signatures.jsonl

signatures: .venv/installed-dev
	: > $(SIGNATURES)
	$(BIN)/pytest -q -n auto --record-signatures --ignore tests/runtime
	LC_ALL=C sort -u -o $(SIGNATURES) $(SIGNATURES)

# Some peers have no Python 3.15 build, so the benchmarks time them in a second environment.
PEERS_PYTHON ?= python3.14
PEERS_VENV ?= .venv-peers

bench: .venv/installed-bench $(PEERS_VENV)/installed
	$(BIN)/python -m benchmarks --peers-python $(PEERS_VENV)/bin/python $(ARGS)

.venv/installed-bench: benchmarks/requirements.txt .venv/installed
	$(BIN)/python -m pip install -q --upgrade -r $<
	touch $@

$(PEERS_VENV)/installed: benchmarks/requirements-3.14.txt
	$(PEERS_PYTHON) -m venv $(PEERS_VENV)
	$(PEERS_VENV)/bin/python -m pip install -q --upgrade -r $<
	touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e .
	touch $@

.venv/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e ".[$*]"
	touch $@
