PYTHON ?= python3
BIN = .venv/bin

.PHONY: demo learn test lint bench windows

demo: .venv/has-base
	$(BIN)/python -m benchmarks.demo

learn:
	$(PYTHON) learn.py

# One process more than there are cores, since many tests wait for a worker or a browser.
test: .venv/has-dev
	$(BIN)/pytest -q -n $$(($$(getconf _NPROCESSORS_ONLN) + 1)) --dist loadscope

lint: .venv/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: .venv/has-bench
	$(BIN)/python -m benchmarks.throughput --peer pytest --peer nbgrader --peer otter

windows:
	bash tests/windows/wine.sh

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/has-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install -q -e '.$(if $(filter base,$*),,[$*])'
	$(BIN)/python -m compileall -q grader
	touch $@
