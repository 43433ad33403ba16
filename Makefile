PYTHON ?= python3
BIN := .venv/bin

.PHONY: cci deep docs test lint bench clean

cci: .venv/.core
	$(BIN)/python -m scenarios.cci $(ARGS)

# Adds torch, the games and Stable-Baselines3, whose tests are otherwise skipped.
deep: .venv/.deep

docs: .venv/.deep
	$(BIN)/python docs/make_reference.py

test: .venv/.dev
	$(BIN)/python -m pytest -n auto --dist worksteal $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.bench
	$(BIN)/python -m benchmarks $(ARGS)

clean:
	rm -rf .venv dist

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.core: TARGET := .
.venv/.dev: TARGET := .[dev,dask,live,gym]
.venv/.bench: TARGET := .[bench,dask,live,gym]
.venv/.deep: TARGET := .[deep,games,peers]
.venv/.deep: PINS := torch==2.13.0
.venv/.core .venv/.dev .venv/.bench .venv/.deep: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet $(PINS) --editable "$(TARGET)"
	touch $@
