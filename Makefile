PYTHON ?= python3
BIN := .venv/bin
PEERS ?= $(CURDIR)/.venv-peers
PRESIDIO ?= $(CURDIR)/.venv-presidio
PIP := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint requirements.lock
PROTOC = $(BIN)/python -m grpc_tools.protoc -I protos \
	--plugin=protoc-gen-mypy=$(BIN)/protoc-gen-mypy --plugin=protoc-gen-mypy_grpc=$(BIN)/protoc-gen-mypy_grpc \
	--python_out=$(1) --grpc_python_out=$(1) --mypy_out=quiet:$(1) --mypy_grpc_out=quiet:$(1) protos/secondtake/v1/*.proto

# Or each process of a test or a benchmark compiles the sources anew, which an installed package never does.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo demo-console test test-cluster test-node lint protos release-protos interop bench bench-console bench-grouping bench-guards bench-limits bench-overlap bench-rollouts bench-similar bench-sizes drill lock

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/dev: pyproject.toml requirements.lock | $(BIN)/python
	$(PIP) --editable '.[dev,postgres,redis]'
	@touch $@

.venv/local: pyproject.toml requirements.lock | $(BIN)/python
	$(PIP) --editable '.[local]'
	@touch $@

install: .venv/local

demo: .venv/local
	$(BIN)/secondtake ask --config examples/campus/secondtake.yaml --input examples/campus/library.en.json

demo-console: .venv/dev
	$(BIN)/python scripts/demo_console.py

test: .venv/dev
	$(BIN)/pytest -q --numprocesses 3

STORAGE_TESTS := $(addprefix tests/test_,$(addsuffix .py,records cache figures failures golden rollouts))

# Needs PostgreSQL's and Redis's servers. `make test` runs the same storage tests on SQLite.
# The drills run one at a time: each fills two cores, and would starve another past its time limit.
test-cluster: .venv/dev
	$(BIN)/pytest -q --numprocesses 2 --postgres $(STORAGE_TESTS)
	$(BIN)/pytest -q -o addopts= tests/cluster

test-node: .venv/dev
	cd examples/typescript && npm install --no-audit --no-fund && npm run build
	$(BIN)/pytest -q -o addopts= tests/node

lint: .venv/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/buf lint
	$(BIN)/buf breaking --against protos/released.binpb
	@rm -rf build/stubs && mkdir -p build/stubs && $(call PROTOC,build/stubs)
	@diff -r -x __pycache__ -x __init__.py build/stubs/secondtake/v1 src/secondtake/v1 \
		|| { echo 'The generated stubs are stale: run `make protos`.'; exit 1; }

protos: .venv/dev
	rm -f src/secondtake/v1/*_pb2*
	$(call PROTOC,src)

# At each release, so that later changes are held to what was released.
release-protos: .venv/dev
	$(BIN)/buf build --exclude-source-info --output protos/released.binpb

interop: .venv/dev
	@test -f "$(GGUF)" || { echo 'Usage: make interop GGUF=model.gguf, with llama-server and grpcurl on PATH.'; exit 1; }
	GGUF="$(GGUF)" $(BIN)/pytest -q -o addopts= tests/interop

# With no lower bound, the resolver settles on a DeepEval that is years old.
PACKAGES_glued := litellm 'deepeval>=4' 'openai[aiohttp]' uvloop
PACKAGES_proxy := 'litellm[proxy]'
PACKAGES_tensorzero := tensorzero

$(PEERS)/%/bin/python:
	$(PYTHON) -m venv $(PEERS)/$*
	$@ -m pip install --quiet $(PACKAGES_$*)

bench: .venv/dev $(PEERS)/glued/bin/python $(PEERS)/proxy/bin/python $(PEERS)/tensorzero/bin/python
	$(BIN)/python benchmarks/beside_peers.py $(PEERS) $(ONLY)

bench-sizes: .venv/dev
	$(BIN)/python benchmarks/sizes.py
	$(BIN)/python benchmarks/bulk.py

bench-console: .venv/dev
	$(BIN)/python benchmarks/console.py

bench-grouping: .venv/dev
	$(BIN)/python benchmarks/grouping.py "$(DATA)"

bench-limits: .venv/dev
	$(BIN)/python benchmarks/limits.py

bench-rollouts: .venv/dev
	$(BIN)/python benchmarks/rollouts.py

# Presidio's language model is not on PyPI.
$(PRESIDIO)/bin/python:
	micromamba create --quiet --yes --prefix $(PRESIDIO) --channel conda-forge python=3.12 pip spacy-model-en_core_web_lg
	$@ -m pip install --quiet presidio-analyzer

bench-guards: .venv/dev $(PRESIDIO)/bin/python
	$(BIN)/python benchmarks/guards.py "$(DATA)" --presidio $(PRESIDIO)/bin/python

bench-overlap: .venv/dev
	$(BIN)/python benchmarks/overlap.py "$(DATA)"

bench-similar: .venv/dev
	$(PIP) --editable '.[embeddings]'
	$(BIN)/python benchmarks/similar.py "$(DATA)"

drill: .venv/dev $(PEERS)/glued/bin/python
	$(BIN)/python benchmarks/drill.py --litellm $(PEERS)/glued/bin/python $(DRILLS)

lock: | $(BIN)/python
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile --quiet --upgrade --universal --extra dev --extra local --extra postgres --extra redis --python-version 3.15 --no-header --no-annotate \
		pyproject.toml --output-file requirements.lock
