PYTHON ?= python3
BIN := .venv/bin
CYTHON := $(shell find fastcrf -name '*.pyx' -o -name '*.pxd' -o -name '*.pxi')

.PHONY: demo test lint bench check-wheel clean

demo: .venv/built
	$(BIN)/fastcrf demo

test: .venv/built .venv/has-test
	$(BIN)/pytest

bench: .venv/built .venv/has-test .venv/torch
	$(BIN)/python -m benchmarks $(CASES)

lint: .venv/built .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	@PATH="$(BIN):$$PATH" cython-lint $(CYTHON)
	$(BIN)/mypy

# Build a wheel from the sdist, and run it in an environment outside the checkout.
check-wheel: .venv/has-lint
	set -e; work=$$(mktemp -d); trap 'rm -rf "$$work"' EXIT; \
	$(BIN)/python -m build --outdir "$$work" . > "$$work/log" 2>&1 || { cat "$$work/log"; exit 1; }; \
	$(PYTHON) -m venv "$$work/env"; \
	cd "$$work"; env/bin/pip install --quiet *.whl; env/bin/fastcrf demo

clean:
	rm -rf .venv build dist *.egg-info
	find fastcrf -name '*.so' -delete

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/built: $(CYTHON) fastcrf/_kernels/simd.h setup.py pyproject.toml | $(BIN)/python
	@echo "Compiling the kernels, which takes a minute or two"
	$(BIN)/pip install --quiet --editable .
	@touch $@

# Without these, the tests of the PyTorch layer skip.
.venv/torch: | .venv/built
	$(BIN)/pip install --quiet torch==2.13.0 pytorch-crf
	@touch $@

# An extra's requirements alone, so that the kernels are not compiled again.
.venv/has-%: pyproject.toml | .venv/built
	$(BIN)/pip install --quiet "fastcrf[$*]"
	@touch $@
