# make lab        open the book
# make test       unit tests and chapters 00-05
# make test-all   those, then the other notebooks, the browser and the servers
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
# GPU=1 takes PyTorch with CUDA. TORCH_INDEX=... names another index on which to look for it.
BOOK := $(VENV)/.book$(if $(GPU),-gpu)
INSTALL := $(PYTHON) scripts/install.py $(VENV) $(if $(GPU),--gpu) $(if $(TORCH_INDEX),--torch-index $(TORCH_INDEX))
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/python -m pytest -q -ra
PARALLEL := -n 2 --dist loadscope

export PATH := $(abspath $(BIN)):$(PATH)
ifneq ($(wildcard ../shared/data),)
export COMPANION_DATA_MIRROR ?= $(abspath ../shared/data)
endif

.PHONY: lab test test-slow test-all lint bench notebooks site slides

$(BOOK): pyproject.toml binder/pins.txt
	@$(INSTALL) --extras api,study,labs,test
	@touch $@

$(VENV)/.dev: $(BOOK)
	@$(INSTALL) --extras course,dev
	@touch $@

lab: $(BOOK)
	$(BIN)/companion lab chapters $(LAB_OPTIONS)

test: $(BOOK)
	$(PYTEST) $(PARALLEL) -m 'not slow and not benchmark' $(wildcard chapters/0*.ipynb) tests

test-slow: $(VENV)/.dev
	$(PYTEST) $(PARALLEL) -m slow $(wildcard chapters/further) chapters/case_studies chapters/labs tests

test-all: test test-slow

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.dev
	$(PYTEST) -s --timeout 0 -m benchmark tests/benchmarks

notebooks: $(BOOK)
	$(BIN)/python scripts/build_notebooks.py

site: $(VENV)/.dev
	rm -rf build/site
	$(BIN)/python scripts/build_site.py

slides: $(VENV)/.dev
	$(BIN)/python scripts/build_slides.py
