PYTHON ?= python3
BIN := .venv/bin
DATA ?= ../shared/data
GROUND ?= $(firstword $(wildcard $(DATA)/backgrounds/chia/*.jpg) docs/demo.jpg)
PEERS := build/peers/bin/python
SHIPPED := tiretrack/models/shipped

.PHONY: demo test lint bench gpu weights accuracy

demo: .venv/installed
	$(BIN)/tiretrack detect sample_videos/video.mp4 --out demo
	$(BIN)/tiretrack score demo/preds.csv sample_videos/gt.json

test: .venv/installed-dev
	$(BIN)/pytest

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed build/peers/installed
	$(BIN)/python benchmarks/speed.py $(GROUND) --peers $(PEERS) $(ARGS)

gpu: .venv/installed-dev build/peers/installed
	$(BIN)/python -c "import torch; torch.cuda.init()"
	$(BIN)/pytest tests/test_gpu.py
	$(BIN)/python benchmarks/c4_frame.py
	$(BIN)/python benchmarks/speed.py $(GROUND) --peers $(PEERS) --device cuda $(ARGS)

# Each model builds on those before it. A stopped run resumes.
weights: .venv/installed
	set -e; for model in mobile r50 r101 localizer; do \
	  test -f build/weights/$$model.safetensors || $(BIN)/tiretrack train $(DATA)/backgrounds $(DATA)/photo_survey \
	    --model $$model --recipe rendered --val chia --val photo_survey --out build/weights/$$model.safetensors; \
	  cp build/weights/$$model.safetensors $(SHIPPED)/; \
	done
	$(BIN)/python benchmarks/accuracy.py $(DATA) --stamp

accuracy: .venv/installed
	$(BIN)/python benchmarks/accuracy.py $(DATA) $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ .venv/installed

build/peers/installed: benchmarks/peers.txt
	$(PYTHON) -m venv build/peers
	$(PEERS) -m pip install --quiet -r $<
	touch $@
