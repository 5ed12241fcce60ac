PYTHON ?= python3
TOPIC ?= Should we rewrite our Python backend in Rust?
export TOPIC

# uv installs exactly what uv.lock names. It gets a folder of its own, so Python and make are all that is needed.
UV := .tools/uv/bin/uv
SYNC := $(UV) sync --quiet --locked --inexact --python $(PYTHON)
BIN := .venv/bin

.PHONY: demo test lint test-makers test-windows bench fuzz

$(UV):
	$(PYTHON) -m venv .tools/uv
	.tools/uv/bin/pip install --quiet uv

demo: $(UV)
	$(SYNC) --no-dev --extra local
	@mkdir -p demo
	@# A deadlock exits 1, and is as good an ending as an agreement.
	cd demo && { ../$(BIN)/agent-discussion --agent ada=local --agent bo=local --topic "$$TOPIC" || test $$? = 1; }

test: $(UV)
	$(SYNC)
	$(BIN)/pytest -n 2

lint: $(UV)
	$(SYNC) --all-extras
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32

test-makers: $(UV)
	$(SYNC) --all-extras
	tests/makers/install
	REQUIRE_MAKERS=1 tests/makers/isolated $(BIN)/pytest -n 2 tests/makers

test-windows: $(UV)
	tests/windows/install
	tests/windows/wine python -m pytest -p no:cacheprovider --timeout 120 $$(grep '^[^#]' tests/windows/portable.txt)

bench: $(UV)
	$(SYNC) --all-extras --group peers
	tests/makers/install
	$(BIN)/python benchmarks/steps.py
	$(BIN)/python benchmarks/ask.py
	$(BIN)/python benchmarks/revisions.py
	$(BIN)/python benchmarks/search.py
	-$(BIN)/python benchmarks/sandbox.py
	$(BIN)/python benchmarks/reviews.py
	$(BIN)/python benchmarks/diff.py
	$(BIN)/python benchmarks/turns.py
	$(BIN)/python benchmarks/peers.py
	$(BIN)/python benchmarks/commands.py
	$(BIN)/python benchmarks/local.py
	-$(BIN)/python benchmarks/skill.py
	-tests/makers/isolated $(BIN)/python benchmarks/makers.py

fuzz: $(UV)
	$(SYNC) --group fuzz
	mkdir -p .tools/corpus
	$(BIN)/python tests/fuzz_reader.py .tools/corpus protocol/cases -max_total_time=600 -max_len=2048 -timeout=5
