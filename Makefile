PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
QUICK := tests/rules tests/formats tests/gate/test_lifecycle.py tests/gate/test_hurried_agent.py

.PHONY: tour quick test lint generate

tour: .venv/arc-installed
	@$(BIN)/python examples/tour.py

quick: .venv/dev-installed
	$(BIN)/python -m pytest -q -n auto --dist worksteal $(QUICK)

test: .venv/dev-installed
	$(BIN)/python -m pytest -n auto --dist worksteal

lint: .venv/dev-installed
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

generate: .venv/dev-installed
	$(BIN)/python scripts/generate.py

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/arc-installed: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	@touch $@

.venv/dev-installed: pyproject.toml | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@ .venv/arc-installed
