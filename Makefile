PYTHON ?= python3
BIN := .venv/bin
# `make test MARKS=` runs the slow tests too.
MARKS := not slow

.PHONY: crawl demo test lint bench lock
.DEFAULT_GOAL := demo

# make exits 2 for any failure, except when asked a question: then it passes on a + line's 1.
ifeq ($(MAKECMDGOALS)$(findstring n,$(firstword -$(MAKEFLAGS))),crawl)
MAKEFLAGS += --question
RUN := +
endif

# The lists alone hold nearly all that search needs. PAGES=N pauses after N of them.
crawl:
	@$(RUN)MAKEFLAGS= make --silent PYTHON=$(PYTHON) .venv/.base && \
	  $(BIN)/scrapy crawl awesome_lists -s DEPTH_LIMIT=1 $(if $(GITHUB_TOKEN),-a source=api) \
	    $(if $(PAGES),-s CLOSESPIDER_PAGECOUNT=$(PAGES)) $(ARGS) || \
	  { echo 'No network? `make demo` runs the same crawl offline.' >&2; exit 1; }
	@$(RUN)printf '%s\n' '' 'After `. .venv/bin/activate`, try:' \
	  '  scrapy search block ads on my whole network' \
	  '  scrapy search alternative to postman' \
	  '  scrapy top --all' \
	  '  scrapy history                 # reads git logs, for `top --novel` and dead projects' \
	  '  scrapy crawl awesome_lists     # adds the projects, with their stars and READMEs' >&2

demo: .venv/.demo
	@$(BIN)/python -m tests.demo

test: .venv/.dev
	$(BIN)/pytest --numprocesses=4 --dist=worksteal -m '$(MARKS)' $(ARGS)

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/.bench
	$(BIN)/python -m tests.benchmarks.speed $(ARGS)

lock: .venv/.dev
	$(BIN)/pip install --quiet uv
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --all-extras \
	  --no-header --no-annotate --output-file constraints.txt pyproject.toml

EXTRAS_demo := [demo]
EXTRAS_dev := [dev]
EXTRAS_bench := [dev,bench]

.venv/.%: pyproject.toml constraints.txt
	@echo 'Installing the pinned packages in .venv' >&2
	@test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --retries 1 --constraint constraints.txt --editable '.$(EXTRAS_$*)'
	@touch .venv/.base $@
