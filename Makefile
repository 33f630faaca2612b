# Each target does its own set-up: it needs only Python 3.11+ and make.
PYTHON ?= python3
UV_VERSION := 0.13.15
UV := .tools/bin/uv
BIN := .venv/bin

.PHONY: demo test test-slow lint install check-install

demo: install
	$(BIN)/deskhand demo $(ARGS)

test: install
	$(BIN)/pytest -n 3 -m "not slow" $(ARGS)

test-slow: install
	$(BIN)/pytest -n 3 -m slow $(ARGS)

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-install: install
	$(BIN)/python -m scripts.check_install --uv $(UV) $(ARGS)

install: $(UV)
	$(UV) sync --quiet --locked --all-extras --python $(PYTHON)
	$(BIN)/python -m compileall -q src

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv==$(UV_VERSION)
