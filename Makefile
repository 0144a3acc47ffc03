# Every target sets up what it needs in .venv.
PYTHON ?= python3
VENV ?= .venv
BSDS ?= $(if $(FCR_TEST_DATA),$(FCR_TEST_DATA)/BSDS300,data/BSDS300)
COCO ?= $(or $(FCR_TEST_DATA),data)/coco
OBJECTS ?= $(or $(FCR_TEST_DATA),data)/objects
CLASSES ?= $(or $(FCR_TEST_DATA),data)/classes
SUBJECTS ?= $(or $(FCR_TEST_DATA),data)/subjects
MATTES ?= $(or $(FCR_TEST_DATA),data)/mattes
OUT ?= results
# LIMIT=N takes N images, as a trial, and writes to $(OUT)/trial-N.
LIMIT ?=

BIN = $(VENV)/bin
BENCHMARKS = $(BIN)/python -m benchmarks --bsds "$(BSDS)" --coco "$(COCO)" --objects "$(OBJECTS)" \
	--classes "$(CLASSES)" --subjects "$(SUBJECTS)" --mattes "$(MATTES)" --out "$(OUT)" \
	$(if $(LIMIT),--limit $(LIMIT))
TABLES = table1 table2 table3 table4 seeds deza
FIGURES = figure2 figure3 figure4 figure5 figure6
STUDIES = readings regions hierarchies superpixels tune-deza bench

.PHONY: help demo test lint bsds paper tables figures baselines peers sam clicks classes details example classes-example
.PHONY: labelling rasters cutouts train train-decoders ablation
.PHONY: $(TABLES) $(FIGURES) $(STUDIES)
.NOTPARALLEL:

help:
	@echo "make demo      segment a sample photo into out/"
	@echo "make test      run the tests; make lint runs ruff, mypy and import-linter"
	@echo "make paper     the paper's tables and figures, into $(OUT)/; takes BSDS=folder"
	@echo "               parts: tables figures $(TABLES) $(FIGURES)"
	@echo "make bench     speed and memory; make rasters and make labelling measure large maps and fcr label"
	@echo "make peers     quality beside the peers; also make sam, clicks, cutouts, classes and details"
	@echo "make train     rebuild all weights; make train-decoders only those of cut; then make ablation"

demo: $(VENV)/has-base
	@photo=$$($(BIN)/python -c "import skimage.data as d; print(d.data_dir)")/astronaut.png; \
	$(BIN)/fcr segment "$$photo" -o out && \
	$(BIN)/fcr segment "$$photo" -o out/tree --method tree --save html

test: $(VENV)/has-dev
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/has-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

paper: tables figures
tables: $(TABLES)
figures: $(FIGURES)
baselines: table2
peers: regions hierarchies superpixels

$(TABLES) $(FIGURES) $(STUDIES): $(VENV)/has-bench bsds
	@$(BENCHMARKS) $@

train ablation sam: $(VENV)/has-bench $(VENV)/has-train bsds
	@$(BENCHMARKS) $@

train-decoders clicks: $(VENV)/has-bench $(VENV)/has-train
	@$(BENCHMARKS) $@

rasters: $(VENV)/has-bench $(VENV)/has-geo
	@$(BENCHMARKS) $@

labelling example classes-example cutouts classes details: $(VENV)/has-bench
	@$(BENCHMARKS) $@

bsds: $(VENV)/has-base
	@test "$(BSDS)" != data/BSDS300 || test -d data/BSDS300 || $(BIN)/fcr download bsds300 data

$(VENV)/has-base: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	@touch $@

$(VENV)/has-%: $(VENV)/has-base
	$(BIN)/pip install --quiet --editable ".[$*]"
	@touch $@
