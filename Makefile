PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint benchmark

demo: $(VENV)/.product
	$(BIN)/shadowcat example exposure demo --overwrite
	$(BIN)/shadowcat simulate demo/design.toml -n 500 --out demo/results --overwrite

test: $(VENV)/.tests
	$(BIN)/python -m pytest -q -n auto $(TESTS)

lint: $(VENV)/.linters
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: $(VENV)/.tests
	$(BIN)/python -m benchmarks $(GROUPS)

$(VENV)/.product: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q -e .
	touch $@

$(VENV)/.tests: $(VENV)/.product
	$(BIN)/python -m pip install -q -e ".[service,postgres,dask,scip,test]"
	touch $@

$(VENV)/.linters: $(VENV)/.tests
	$(BIN)/python -m pip install -q -e ".[lint]"
	touch $@
