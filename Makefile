PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run test install fetch lint bench soak

run: fetch
	$(BIN)/harken serve $(ARGS)

test: fetch
	$(BIN)/pytest $(ARGS)

install: $(INSTALLED)

fetch: $(INSTALLED)
	$(BIN)/harken fetch

bench: fetch
	$(BIN)/python benchmarks/reply_gap.py $(ARGS)

soak: fetch
	$(BIN)/python benchmarks/soak.py $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("Harken needs Python 3.11 or later: try make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --constraint constraints.txt --editable ".[dev]"
	touch $@
