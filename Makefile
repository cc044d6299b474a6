PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install
INSTALLED := .venv/installed
DEV_INSTALLED := .venv/dev-installed
GPU ?= $(shell nvidia-smi -L >/dev/null 2>&1 && echo yes || echo no)
TORCH := $(shell grep '^torch==' constraints.txt)
CPU_TORCH_INDEX ?= https://download.pytorch.org/whl/cpu

.PHONY: run test quick install fetch lint bench gpu-check soak

run: fetch
	$(BIN)/harken serve $(ARGS)

test: $(DEV_INSTALLED) fetch
	$(BIN)/pytest $(ARGS)

quick: $(DEV_INSTALLED)
	$(BIN)/pytest -m "not models" tests/agent/interview tests/dialogue/test_policy.py tests/dialogue/test_guard.py \
		$(patsubst %,tests/agent/live/test_%.py,safety turn_taking controls conversation)

install: $(INSTALLED)

fetch: $(INSTALLED)
	$(BIN)/harken fetch

bench: $(DEV_INSTALLED) fetch
	$(BIN)/python benchmarks/reply_gap.py $(ARGS)

gpu-check: $(DEV_INSTALLED) fetch
	$(BIN)/python benchmarks/gpu_check.py $(ARGS)

soak: $(DEV_INSTALLED) fetch
	$(BIN)/python benchmarks/soak.py $(ARGS)

lint: $(DEV_INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(INSTALLED): pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit("Harken needs Python 3.11 or later: try make PYTHON=python3.11" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv .venv
# On Linux, PyPI's torch brings CUDA. One that is installed or in pip's find-links comes first, as it needs no network.
ifeq ($(shell uname -s) $(GPU),Linux no)
	@echo "Installing PyTorch for the CPU"
	@$(PIP) --no-deps --no-index $(TORCH) 2>/dev/null \
		|| $(PIP) --no-deps --retries 1 --timeout 20 --index-url $(CPU_TORCH_INDEX) $(TORCH) \
		|| echo "$(CPU_TORCH_INDEX) gave no PyTorch, so it comes from PyPI, with gigabytes of CUDA (docs/install.md)"
endif
	$(PIP) --constraint constraints.txt --editable ".$(if $(filter yes,$(GPU)),[gpu])"
	touch $@

$(DEV_INSTALLED): $(INSTALLED)
	$(PIP) --constraint constraints.txt --editable ".[dev]"
	touch $@
