PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt

.PHONY: demo test lint servers check-deploy drills bench

demo: .venv/.base
	$(BIN)/prepgrade examples out/examples
	$(BIN)/prepgrade grade out/examples/class --out out/demo --tooth 36 \
		--reference out/examples/master.stl --unprepared out/examples/unprepared.stl
	@echo "Open out/demo/deep-middle/report.html in a browser."

# Two test processes fill two cores, so the libraries' own threads would only fight them.
test: servers
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --numprocesses 2 --dist loadgroup

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

servers: .venv/.dev
	$(BIN)/python tests/install_servers.py
	$(BIN)/python -m compileall -q src services

check-deploy: .venv/.dev
	$(BIN)/python tests/install_servers.py deploy
	$(BIN)/pytest tests/deploy

drills: servers
	PYTHONPATH=tests:deploy $(BIN)/python benchmarks/drills.py

# BENCH is speed (the default), accuracy, or some of their parts, which benchmarks/run.py lists.
bench: servers
	PYTHONPATH=tests:deploy $(BIN)/python benchmarks/run.py $(BENCH)

.venv/.base: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/.dev: .venv/.base
	$(PIP) --editable '.[cluster,train,dev]'
	touch $@
