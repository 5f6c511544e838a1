PYTHON ?= python3
BIN := .venv/bin
CHAPTERS ?= $(sort $(wildcard book/*.ipynb))

ifneq ($(wildcard ../shared/data),)
export NLC_DATA_DIR ?= $(abspath ../shared/data)
endif
ifdef NLC_DATA_DIR  # Each notebook runs in its own folder.
override NLC_DATA_DIR := $(shell $(PYTHON) -c "import os, sys; print(os.path.abspath(sys.argv[1]))" "$(NLC_DATA_DIR)")
export NLC_DATA_DIR
endif

.PHONY: book setup test test-quick lint lab edit refresh bench bench-chapters bench-jobs bench-level

book: setup  ## Build the HTML book from its stored outputs.
	$(BIN)/jupyter-book build . --all --warningiserror --keep-going --nitpick
	@echo "Open _build/html/index.html"

setup: .venv/.ready  ## Make .venv from the lock file.

.uv/bin/uv:
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet "uv>=0.8"

.venv/.ready: pyproject.toml uv.lock | .uv/bin/uv
	.uv/bin/uv sync --locked --python .uv/bin/python
	touch $@

test: book  ## Unit tests, doctests, the built site, and every chapter against its stored outputs.
	$(BIN)/pytest -n 2 --dist loadfile

test-quick: setup  ## The unit tests that take moments: no chapters, site or long simulations.
	$(BIN)/pytest -q -n 2 -m "not slow" tests nlc nlcbook --ignore tests/book

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

lab: setup  ## Open your own copies of the chapters in JupyterLab. FRESH=4 renews chapter 4.
	$(BIN)/python -m nlcbook.lab book lab $(FRESH)
	PATH="$(abspath $(BIN)):$$PATH" jupyter lab lab

edit: setup  ## Open the book's source in JupyterLab.
	PATH="$(abspath $(BIN)):$$PATH" jupyter lab book

refresh: setup  ## Rerun the chapters (or CHAPTERS=...) and store their outputs.
	PATH="$(abspath $(BIN)):$$PATH" python -m nlcbook.refresh $(CHAPTERS)

BENCH := env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(BIN)/python -m

bench: setup  ## Time each measure against its rivals, then whole analyses.
	$(BENCH) benchmarks.measures
	$(BENCH) benchmarks.compiled
	$(BENCH) benchmarks.analyses

bench-chapters: setup  ## Time a rerun of each chapter.
	PATH="$(abspath $(BIN)):$$PATH" $(BENCH) benchmarks.analyses chapters

bench-level: setup  ## Measure the false-positive rate of the test for time courses.
	$(BENCH) benchmarks.level

bench-jobs: setup  ## Time whole jobs at real sizes, by the library and by the command.
	$(BENCH) benchmarks.jobs
