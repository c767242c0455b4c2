PYTHON ?= python3
BIN := .venv/bin
BIOME := npx --yes @biomejs/biome@2.6.11

.PHONY: demo test lint format

demo: .venv/ready
	$(BIN)/voten train model=voten_glass
	$(BIN)/voten effects
	$(BIN)/voten relevance --row 0
	$(BIN)/voten prune --metric log_loss --keep 0.5
	$(BIN)/voten explain --method dtd
	$(BIN)/voten report

test: .venv/ready
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# The tools see the folders under their installed names through a link, voten -> core.
lint: .venv/ready
	mkdir -p build/typing && ln -sfn ../../core build/typing/voten
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p voten -p cli
	PYTHONPATH=build/typing $(BIN)/lint-imports
	$(BIOME) ci --error-on-warnings

format: .venv/ready
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .
	$(BIOME) check --write

.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@
