PYTHON ?= python3
BIN := .venv/bin
CYTHON := $(shell find fastcrf -name '*.pyx' -o -name '*.pxd' -o -name '*.pxi')
STUBS := $(shell find fastcrf -name '*.pyi')

SECONDS ?= 300
SANITIZED := build/sanitized
# Python is not built with the sanitizers, so their runtime must come first, and it never frees all.
SANITIZED_PYTHON = PYTHONPATH=$(CURDIR)/$(SANITIZED) PYTHONMALLOC=malloc \
	LD_PRELOAD="$$($(CC) -print-file-name=libasan.so) $$($(CC) -print-file-name=libstdc++.so)" \
	ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 $(CURDIR)/$(BIN)/python

.PHONY: demo test lint bench wheel check-wheel check-installs sanitize fuzz sanitized clean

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
	$(BIN)/stubtest --mypy-config-file pyproject.toml --ignore-disjoint-bases \
		--allowlist tests/stubtest-allowlist.txt $(subst /,.,$(basename $(STUBS)))

# The sdist, and a wheel that is built from it and tagged for the oldest Linux that runs it.
wheel: .venv/has-wheel
	rm -rf dist
	$(BIN)/python -m build --quiet --outdir dist/raw .
	PATH="$(CURDIR)/$(BIN):$$PATH" auditwheel repair --wheel-dir dist dist/raw/*.whl
	mv dist/raw/*.tar.gz dist && rm -r dist/raw

check-wheel: wheel
	$(PYTHON) tests/try_install.py --no-compiler dist/*.whl

check-installs: check-wheel
	$(PYTHON) tests/try_install.py dist/*.tar.gz git+file://$(CURDIR)

sanitize: sanitized
	cd $(SANITIZED) && $(SANITIZED_PYTHON) -m pytest --capture=sys -m "not measures_memory"

fuzz: sanitized
	cd $(SANITIZED) && $(SANITIZED_PYTHON) -m tests.support.fuzzing --seconds $(SECONDS) $(PARSERS)

# A copy of the checkout, built with bounds checks, AddressSanitizer and UBSan.
sanitized: .venv/has-test .venv/has-wheel
	mkdir -p $(SANITIZED)
	git ls-files --cached --others --exclude-standard | tar -cT - | tar -xC $(SANITIZED)
	cd $(SANITIZED) && FASTCRF_SANITIZE=1 $(CURDIR)/$(BIN)/python setup.py -q build_ext --inplace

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
