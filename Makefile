PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint

run: .venv/.run
	$(BIN)/python -m featlib.ui.launcher $(ARGS)

test: .venv/.test
	$(BIN)/python -m pytest -n auto --maxprocesses 4 $(ARGS)

lint: .venv/.test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.run: requirements.txt | $(BIN)/python
	$(BIN)/python -m pip install -r requirements.txt
	touch $@

.venv/.test: requirements.txt pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -e ".[dev]"
	touch $@
