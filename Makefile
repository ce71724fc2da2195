# `make demos` and `make test` work on a new machine: each makes .venv, installs and builds.

PYTHON ?= python3
BIN := .venv/bin
LIBRARIES := build/libraries
SITE := -c 'import site; print(site.getsitepackages()[0])'
SOURCES := pyproject.toml setup.py $(shell find csrc cukernels -type f)
C_FILES := $(shell find csrc cukernels tests/c tests/bench -name '*.[ch]' -o -name '*.cu' -o -name '*.cuh')
PYTEST_FLAGS ?= -n auto --dist worksteal

# Without a CUDA Toolkit, the compilers come from NVIDIA's wheels.
comma := ,
COMPILER := $(if $(shell command -v nvcc),,$(comma)compiler)

.PHONY: demos test test-libraries test-gpu test-sanitized test-threads test-wheel wheel notebooks bench lint clean

demos: .venv/has-package
	$(BIN)/python -m pycumem demos

test: .venv/has-test
	$(BIN)/python -m pytest $(PYTEST_FLAGS)

# PyTorch and the others take 5 GB, and hold NumPy back, so they have an environment of their own.
# It gets pycumem and pytest from the usual one.
test-libraries: .venv/has-test $(LIBRARIES)/installed
	echo "import site; site.addsitedir('$$($(BIN)/python $(SITE))')" > $$($(LIBRARIES)/bin/python $(SITE))/usual.pth
	$(LIBRARIES)/bin/python -m pytest tests/libraries $(PYTEST_FLAGS)

# For a machine with a GPU and no network: the current Python, and the toolkit's NVRTC.
test-gpu:
	$(PYTHON) setup.py --quiet build_ext --inplace
	PYCUMEM_DEVICE=$${PYCUMEM_DEVICE:-cuda} $(PYTHON) -m pytest

test-sanitized: .venv/has-test
	tests/c/sanitized.sh $(BIN)/python $(PYTEST_FLAGS)

test-threads: .venv/has-test
	tests/c/thread_sanitized.sh $(BIN)/python $(PYTEST_FLAGS)

# Leaves a manylinux wheel in dist/, once that has passed its tests.
wheel test-wheel: .venv/has-test
	tests/install/wheel.sh $(BIN)/python

notebooks: .venv/has-jupyter
	$(BIN)/jupyter lab $(JUPYTER_FLAGS) notebooks

bench: .venv/has-test
	$(BIN)/python tests/bench/bench.py

lint: .venv/has-test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	clang-format --dry-run --Werror $(C_FILES)
	@printf '%s\n' $(filter %.c,$(C_FILES)) | xargs -P $$(nproc) -I FILE clang-tidy --quiet FILE -- \
		-fno-caret-diagnostics -DCPU_PORTABLE -isystem $$($(BIN)/python -c 'import sysconfig as s; print(s.get_path("include"))')

clean:
	rm -rf .venv build dist pycumem/*.so *.egg-info

.venv/has-test: EXTRAS := [test,jupyter$(COMPILER)]
.venv/has-jupyter: EXTRAS := [jupyter$(COMPILER)]
.venv/has-%: $(SOURCES) | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.$(EXTRAS)'
	@touch $@ .venv/has-package

$(LIBRARIES)/installed: tests/libraries/requirements.txt
	$(PYTHON) -m venv --clear $(LIBRARIES)
	$(LIBRARIES)/bin/python -m pip install --quiet --disable-pip-version-check --requirement $<
	@touch $@

$(BIN)/python:
	$(PYTHON) -m venv .venv
