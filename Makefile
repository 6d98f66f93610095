# Every target sets up what it needs, in .venv. It takes only Python 3.10 or later.
PYTHON ?= python3
BIN := .venv/bin
UV := .tools/bin/uv
FILE ?= student_template/PA2.py
SUBMISSIONS ?= submissions
OUT ?= results

.PHONY: demo test check grade lint handout bench public-plan lock setup

demo: setup  ## Grade the sample class
	$(BIN)/tilegrade grade examples/sample-class --out build/demo

test: setup
	$(BIN)/pytest -n auto --dist loadgroup

check: setup  ## make check FILE=PA2.py
	$(BIN)/tilegrade check "$(FILE)"

grade: setup  ## make grade SUBMISSIONS=download.zip OUT=results
	$(BIN)/tilegrade grade "$(SUBMISSIONS)" --out "$(OUT)"

handout: setup
	$(BIN)/tilegrade build --out build/handout --reference reference/PA2.py

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python .ci/lint_js.py

bench: setup
	$(BIN)/python benchmarks/run.py

public-plan:  ## Draw the stored public cases again, after changing a task's suites
	$(BIN)/python tests/redraw_public_plans.py

lock: $(UV)
	$(UV) lock

setup: .venv/.ready

.venv/.ready: pyproject.toml uv.lock | $(UV)
	$(UV) sync --locked --all-extras --compile-bytecode --python "$$($(PYTHON) -c 'import sys; print(sys.executable)')"
	touch $@

$(UV):
	$(PYTHON) -m venv .tools
	.tools/bin/pip install --quiet uv
