PYTHON ?= python3
ARGS ?=
VENV := .venv
INSTALL := $(VENV)/bin/pip install --quiet -c constraints.txt -e
PYTEST := OMP_NUM_THREADS=1 $(VENV)/bin/pytest --dist worksteal
BIOME := node_modules/.bin/biome
# axe-core is installed with Biome. Without npm, the tests that use it skip.
AXE := $(if $(shell command -v npm),$(BIOME))
KERNELS := $(wildcard core/cgrdqn/scheduling/search/*.py) core/cgrdqn/model/settings.py

.PHONY: demo test trials chaos lint install

demo: install
	@$(VENV)/bin/cgrdqn demo --scenario town $(ARGS)

test: $(VENV)/.dev $(VENV)/.kernels $(AXE)
	$(PYTEST) -n 3 -m 'not trial' $(ARGS)

trials: $(VENV)/.dev $(VENV)/.kernels $(AXE)
	$(PYTEST) -n 2 -m 'trial and not alone' $(ARGS)
	$(PYTEST) -m alone tests/system $(ARGS)

chaos: $(VENV)/.dev $(VENV)/.kernels
	CHAOS_SLOTS=1000 $(VENV)/bin/pytest -s tests/system/test_chaos.py

lint: $(VENV)/.dev $(BIOME)
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports
	$(BIOME) check --error-on-warnings

install: $(VENV)/.plain $(VENV)/.kernels

$(VENV)/bin/pip:
	@$(PYTHON) -c 'import sys; sys.exit("cgrdqn needs Python 3.11+: make PYTHON=..." if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.plain: pyproject.toml constraints.txt | $(VENV)/bin/pip
	$(INSTALL) .
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(VENV)/bin/pip
	$(INSTALL) '.[train,mavlink,video,dev]'
	@touch $@ $(VENV)/.plain

$(BIOME): package.json package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund
	@touch $@

# Numba's cache notices a change to a kernel's own file, but not to the files that it calls into.
$(VENV)/.kernels: $(KERNELS) | $(VENV)/bin/pip
	@find core -name '*.nb[ic]' -delete
	@touch $@
