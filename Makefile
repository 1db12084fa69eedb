PYTHON ?= python3
BIN := .venv/bin

.PHONY: tour test lint generate

tour: .venv/arc-installed
	@$(BIN)/python examples/tour.py

test: .venv/dev-installed
	$(BIN)/python -m pytest -n auto --dist worksteal

lint: .venv/dev-installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

generate: .venv/dev-installed
	$(BIN)/python -m arc.install
	$(BIN)/python scripts/generate_reference.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/arc-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/dev-installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ .venv/arc-installed
