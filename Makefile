PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint benchmark lock compiled

run: .venv/installed compiled
	$(BIN)/pinnace up

test: .venv/installed-dev compiled
	$(BIN)/pytest -n 3 --dist loadgroup

lint: .venv/installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed-dev compiled
	$(BIN)/python -m benchmarks

# As pip does for a wheel. Where Python is told to write no bytecode, each start would take twice as long.
compiled: .venv/installed
	@$(BIN)/python -m compileall -q src

# Needs uv.
lock:
	uv pip compile -q --universal --python-version 3.11 --no-header --no-annotate \
		--all-extras --group dev pyproject.toml -o requirements.lock

.venv/installed: pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -c requirements.lock -e .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install -q -r requirements.lock
	touch $@
