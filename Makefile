PYTHON ?= python3
BIN := .venv/bin
NVIM_BIN := .tools/bin/nvim
CONDA_INSTALL := $(BIN)/python scripts/conda_install.py
LUA_TOOLS := .tools/lua/bin
SUITE := -m pytest -n auto --ignore=tests/agents --ignore=tests/install
UV_COMPILE := $(BIN)/uv pip compile --quiet --universal --python-version 3.10 \
	--no-python-downloads --no-annotate --custom-compile-command "make pins"

.PHONY: run setup test test-agents test-install test-matrix lint contract format lua-tools pins \
	bench soak screenshot

run: setup
	@$(NVIM_BIN) --clean -u scripts/minimal.lua -c Reprise

setup:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 10))' || \
		{ echo "Python 3.10 or newer is needed. Name one: make PYTHON=python3.12"; exit 1; }
	@$(PYTHON) scripts/bootstrap.py

test: setup
	$(BIN)/python $(SUITE) $(ARGS)

test-agents: setup
	$(BIN)/python tests/agents/run.py $(ARGS)

test-install: setup
	$(BIN)/python -m pytest -n auto --timeout=300 tests/install $(ARGS)

test-matrix: test-oldest test-newest

.PHONY: test-oldest test-newest
test-oldest: VERSIONS := nvim=0.11.7 python=3.10
test-newest: VERSIONS := nvim=0.12.2 python=3.15
test-oldest test-newest: test-%: setup
	@$(CONDA_INSTALL) .tools/$* $(VERSIONS)
	@.tools/$*/bin/python scripts/bootstrap.py --only-venv .tools/$*-venv
	REPRISE_TEST_NVIM="$(CURDIR)/.tools/$*/bin/nvim" .tools/$*-venv/bin/python $(SUITE) $(ARGS)

lint: lua-tools contract
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	PYTHONPATH=rplugin/python3 $(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/python scripts/lua_requires.py
	$(LUA_TOOLS)/stylua --check .
	VIMRUNTIME="$$($(NVIM_BIN) --clean --headless -c 'lua io.write(vim.env.VIMRUNTIME)' -c quit)" \
		$(LUA_TOOLS)/lua-language-server --check=. --checklevel=Warning \
		--logpath="$(CURDIR)/.tools/luals/log" --metapath="$(CURDIR)/.tools/luals/meta"

contract: setup
	PYTHONPATH=rplugin/python3 $(BIN)/python scripts/contract.py lua/reprise/host/contract.lua

format: lua-tools
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(LUA_TOOLS)/stylua .

lua-tools: setup
	@$(CONDA_INSTALL) .tools/lua stylua=2.5.2 lua-language-server=3.17.1

# Keeps the versions that still fit. `make pins ARGS=--upgrade` takes the newest.
pins: setup
	$(UV_COMPILE) $(ARGS) pyproject.toml -o requirements.txt
	$(UV_COMPILE) $(ARGS) --group dev -c requirements.txt -o requirements-dev.txt

bench: setup
	$(BIN)/python bench/run.py $(ARGS)

soak: setup
	$(BIN)/python tests/soak/run.py $(SOAK)

screenshot: setup
	PYTHONPATH=tests $(BIN)/python scripts/screenshot.py $(ARGS)
