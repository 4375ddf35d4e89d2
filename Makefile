PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint

install: .venv/installed

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/python -m pip install --editable '.[dev]'
	touch $@

# The oldest client that must read warehouse.duckdb.
.venv/duckdb-1.2: | .venv/installed
	$(BIN)/python -m pip install --quiet --target $@ duckdb==1.2.2

demo: .venv/installed
	$(BIN)/capscope demo

test: .venv/installed-dev .venv/duckdb-1.2
	$(BIN)/python -m pytest --numprocesses 2 --dist loadgroup --no-loadscope-reorder

# mypy finds a package by its folder's name, so it is shown the checkout through a link named capscope.
lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache
	links=$$(mktemp -d) && trap 'rm -r "$$links"' EXIT && ln -s "$(CURDIR)" "$$links/capscope" && \
	MYPYPATH="$$links" $(BIN)/mypy $(addprefix -p capscope.,api cli flows tasks analyses report warehouse sql models metrics formats base)
