PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --compile-bytecode
COMPILE := $(BIN)/python -m compileall -q emitters airflow_plugins
ENVIRONMENTS := $(patsubst tests/environments/%.txt,.envs/%/ready,$(wildcard tests/environments/*.txt))
AZURITE := azurite@3.35.0
SLOW_TESTS := corpus or slow or tools
ON_BOTH_ENGINES := $(addprefix tests/,store delivery queries alerts later_days pipeline doctor)

.PHONY: demo demo-data test test-all test-without-corpus test-live lint unit slow environments reference site

demo: .venv/ready
	$(BIN)/lineferry demo

demo-data: .venv/ready environments
	$(BIN)/python examples/catalog/run.py emitters/lineferry/demo/data

test: lint unit

test-all: test site slow

test-without-corpus:
	$(MAKE) test-all SLOW_TESTS="(slow or tools) and not corpus"

test-live: .venv/ready-for-tests
	@test -n "$(DATAHUB_GMS_URL)" || { echo "Set DATAHUB_GMS_URL to the DataHub to test."; exit 2; }
	LINEFERRY_TEST_LIVE=1 $(BIN)/pytest -q tests/test_live_server.py

lint: .venv/ready-for-tests
	$(BIN)/ruff check
	$(BIN)/ruff format --check --quiet
	$(BIN)/mypy
	$(BIN)/lint-imports

unit: .venv/ready-for-tests
	$(BIN)/pytest -q -n auto

slow: .venv/ready-for-tests environments
	$(BIN)/pytest -q -n 2 --dist loadfile --no-loadscope-reorder -m "$(SLOW_TESTS)" --durations 10
	$(BIN)/pytest -q -n 2 --store postgres $(ON_BOTH_ENGINES)

reference: .venv/ready-for-tests
	$(BIN)/python docs/reference/generate.py

site: .envs/docs/ready
	NO_MKDOCS_2_WARNING=1 .envs/docs/bin/mkdocs build

environments: $(ENVIRONMENTS) .envs/azurite/ready

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt uv

.venv/ready: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --python $(BIN)/python --constraint constraints.txt --editable .
	@$(COMPILE)
	@touch $@

.venv/ready-for-tests: pyproject.toml constraints.txt | $(BIN)/uv
	$(INSTALL) --python $(BIN)/python --constraint constraints.txt --editable ".[dev]"
	@$(COMPILE)
	@touch $@

# The tools that the tests run pin clashing libraries, so each gets an environment of its own.
.envs/%/ready: tests/environments/%.txt pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --quiet --allow-existing --python $(BIN)/python .envs/$*
	$(INSTALL) --python .envs/$*/bin/python --requirement $<
	@touch $@

# Microsoft's emulator of Azure's storage.
.envs/azurite/ready:
	npm install --silent --prefix .envs/azurite --ignore-scripts --no-audit --no-fund $(AZURITE)
	@touch $@
