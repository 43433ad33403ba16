PYTHON ?= python3
BIN := .venv/bin

.PHONY: cci test lint bench clean

cci: .venv/.core
	$(BIN)/python -m scenarios.cci $(ARGS)

test: .venv/.dev
	$(BIN)/python -m pytest -n auto $(ARGS)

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
.venv/.dev: TARGET := .[dev,dask,gym]
.venv/.bench: TARGET := .[bench,dask,gym]
.venv/.core .venv/.dev .venv/.bench: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable "$(TARGET)"
	touch $@
