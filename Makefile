# Needs Python 3.11 or later, Node.js and make. All else goes into .tools, .venv and node_modules.

PYTHON ?= python3
# Unless PYTHON is given, .venv takes the version that Lambda runs, where that is installed.
PREFERRED := $(if $(filter file,$(origin PYTHON)),3.13,.tools/bin/python)
UV_VERSION := 0.14.0
SAM_VERSION := 1.170.0
UV := .tools/bin/uv
BIN := .venv/bin

export UV_PYTHON_DOWNLOADS := never

.PHONY: install demo test lint format bench soak sam

install: .venv/.installed node_modules/.package-lock.json

demo: install
	@$(BIN)/spapi-inbox demo

# cfn-lint and cdk-nag run within pytest, on every shape of the stack: tests/infra/test_linters.py.
# SlipCover measures branches at almost no cost; coverage.py's tracer nearly triples the tests' time.
# It warns that it can't measure branches in the test files, which we don't ask of it.
test: export PYTHONWARNINGS := ignore:Unable to activate pytest branch coverage
test: lint examples/consumer/node_modules/.package-lock.json
	$(BIN)/python -m slipcover -m pytest -n 2 --dist loadgroup

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

bench: install
	@$(BIN)/python -m benchmarks $(ARGS)

soak: install
	@$(BIN)/python -m tests.e2e.soak $(ARGS)

# SAM CLI pins its own boto3, so it gets its own environment. Without it, one test skips.
sam: .tools/sam/bin/sam

.tools/sam/bin/sam: | .venv/pyvenv.cfg $(UV)
	$(UV) venv --quiet --allow-existing --python $(BIN)/python .tools/sam
	$(UV) pip install --quiet --python .tools/sam/bin/python aws-sam-cli==$(SAM_VERSION)

$(UV):
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
	  { echo "Python 3.11 or later is needed. Name it: make install PYTHON=python3.13" >&2; exit 1; }
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet --disable-pip-version-check uv==$(UV_VERSION)

# PYENV_VERSION lets the shim of an installed but unselected pyenv version run.
.venv/pyvenv.cfg: | $(UV)
	$(UV) venv --quiet --allow-existing --python \
	  "$$(PYENV_VERSION=3.13 $(UV) python find --system $(PREFERRED) 2>/dev/null || \
	     echo .tools/bin/python)"

.venv/.installed: pyproject.toml uv.lock | .venv/pyvenv.cfg $(UV)
	$(UV) sync --quiet --locked --all-extras --compile-bytecode
	$(BIN)/python -m compileall -q src
	@touch $@

node_modules/.package-lock.json: package.json package-lock.json
	@command -v npm >/dev/null || \
	  { echo "Node.js is not on the PATH, and CDK needs it. Get it at https://nodejs.org" >&2; exit 1; }
	npm ci --include=dev --ignore-scripts --no-audit --no-fund --loglevel=error

# Only the tests need this example's dependencies.
examples/consumer/node_modules/.package-lock.json: examples/consumer/package-lock.json
	npm ci --prefix examples/consumer --ignore-scripts --no-audit --no-fund --loglevel=error
