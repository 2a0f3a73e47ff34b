PYTHON ?= python3
# The commit whose histories must all still be there.
BASE ?= HEAD
BIN := .venv/bin
READY := .venv/.ready
COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.15 --no-header --no-annotate

# Without cached bytecode, the workflow sandbox compiles its modules again for every run.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo quick test suite lint corpus drills bench soak docs lock

demo: $(READY)
	$(BIN)/pinwatch demo

quick: lint
	$(BIN)/pytest -q -n 2 --dist loadfile -m "not slow"

test: lint corpus suite

suite: $(READY)
	$(BIN)/pytest -q -n 4 --dist loadfile --no-loadscope-reorder

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

corpus: $(READY)
	$(BIN)/pinwatch replay histories --app pinwatch_renewal.app:app --base $(BASE)
	$(BIN)/pinwatch patches histories --app pinwatch_renewal.app:app

drills: $(READY)
	$(BIN)/python -m tests.drills

bench: $(READY)
	$(BIN)/python -m bench

soak: $(READY)
	$(BIN)/python -m bench.soak

docs: $(READY)
	$(BIN)/python docs/generate.py

lock: $(READY)
	$(COMPILE) --extra dev pyproject.toml -o requirements.lock
	$(COMPILE) -c requirements.lock --extra renewal worker/pyproject.toml -o worker/requirements.lock
	$(COMPILE) -c requirements.lock operator/requirements.in -o operator/requirements.lock

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps -r requirements.lock
	$(BIN)/pip install --quiet --disable-pip-version-check --no-deps -e .
	touch $@
