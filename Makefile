# make table2 [PROFILE=smoke|quick|full|paper] [DATASETS="ct jet"] [METHODS=...] [VIEWS=...] [WORK=folder]
#   DATA=, LIDC=, LDCT= and JET= name folders of images to train on, and PRIOR= a prior's file.
#   Its stages are make prior, truths, inputs and cells; truths and cells take SHARD=I/N.
# make calibration, test, lint, bench
# make ct, jet, generic and weights remake what is shipped, and make results what is published.
#
# Make decides nothing from dates. Every step always runs: svct names its output by its recipe,
# resumes it if it is unfinished, and returns at once if it is done. A step leaves the path that
# svct printed in a file of its own name, for the steps after it.

PROFILE ?= quick
PYTHON  ?= python3
VENV    ?= .venv
METHODS ?= mcg dps pig moments
SAMPLES ?= 1

# A data set is a shipped prior, or own-X for the variable X that holds the user's path.
FOLDERS   = DATA LIDC LDCT JET
OWN       = $(strip $(foreach name,$(FOLDERS) PRIOR,$(if $($(name)),own-$(name))))
DATASETS ?= $(if $(OWN),,ct)
SETS      = $(DATASETS) $(OWN)

# Clusters set $WORK and $DATA for their own ends, so these are taken from the command line alone.
WORK := $(or $(value SVCT_WORK),svct-work)
$(foreach name,$(FOLDERS) PRIOR,$(eval $(name) =))

ifeq ($(PROFILE),smoke)
  N ?= 2
  VIEWS ?= 1 6 180
  FEATURES ?= none
  # With far fewer, pig diverges.
  STEPS ?= --steps 50
  TRAIN ?= --steps 5 --width 8 --rank 8
  TUNE_N ?= 1
else ifeq ($(PROFILE),quick)
  N ?= 8
  FEATURES ?= dinov2
  TRAIN ?= --steps 2000
  TUNE_N ?= 4
else ifeq ($(PROFILE),full)
  N ?= 512
  RETUNE ?= yes
else ifeq ($(PROFILE),paper)
  N ?= 50000
  RECIPE = --arch ncsnpp --no-augment
  TUNE_N ?= 128
  RETUNE ?= yes
  ifeq ($(OWN),)
    $(error PROFILE=paper trains on your images: give DATA, LIDC, LDCT or JET=folder)
  endif
else
  $(error PROFILE must be smoke, quick, full or paper)
endif
VIEWS    ?= 1 3 6 12 18 30 90 180
FEATURES ?= inception,clip,dinov2
TUNE_N   ?= 16
# The paper's augmentation of its jets: flips, and any rotation.
AS_JETS   = --augment --rigid --rotation 180

# Users' paths reach the shell through the environment, so that any character is safe in them.
export SVCT_WORK := $(WORK)
export $(FOLDERS) PRIOR
# Parallel jobs that each start a thread for every core spend their time waiting for each other.
THREADS = $(if $(filter -j%,$(MAKEFLAGS)),OMP_NUM_THREADS=$${OMP_NUM_THREADS:-1})
SVCT    = $(THREADS) $(VENV)/bin/svct
SHIPPED = svct_tools/priors/shipped
# Shards run at the same time, so each keeps its own records.
RUN    ?= $(PROFILE)$(if $(SHARD),/$(subst /,-of-,$(SHARD)))

ifdef SHARD
  ifneq ($(words $(MAKECMDGOALS) $(filter-out truths cells,$(MAKECMDGOALS))),1)
    $(error SHARD goes with one stage: make truths, or make cells)
  endif
endif
# Only the stage that was asked for is sharded: a shard prints no path for the steps after it.
shard = $(if $(SHARD),$(if $(filter $1,$(MAKECMDGOALS)),--shard $(SHARD)))

record = "$$SVCT_WORK/steps/$(RUN)/$1"
made   = "$$(cat $(call record,$1))"
keep   = > $(call record,$@)
part   = $(word $1,$(subst @, ,$2))
cross  = $(foreach a,$1,$(addprefix $a@,$2))

# Steps are named step@set@method@views, as far as those apply.
set    = $(call part,2,$@)
method = $(call part,3,$@)
views  = $(lastword $(subst @, ,$@))
own    = $(patsubst own-%,%,$(filter own-%,$(set)))

# Eq. 6 holds only if truths and reconstructions come from one sampler, so each has its own truths.
sampler   = $(if $(filter mcg dps pig,$1),ancestral,second-order)
SAMPLERS  = $(sort $(foreach m,$(METHODS),$(call sampler,$m)))
PRIORS    = $(call cross,prior,$(SETS))
TRUTHS    = $(call cross,truth,$(call cross,$(SETS),$(SAMPLERS)))
SINOGRAMS = $(call cross,$(TRUTHS:truth@%=sinograms@%),$(VIEWS))
CELLS     = $(call cross,cell,$(call cross,$(SETS),$(call cross,$(METHODS),$(VIEWS))))
SCORES    = $(call cross,scores,$(SETS))

TRIAL_TRUTHS = $(call cross,trial-truth,$(SETS))
TRIALS       = $(call cross,trial,$(call cross,$(SETS),$(VIEWS)))
WEIGHTS      = $(call cross,weight,$(call cross,$(SETS),$(call cross,mcg dps,$(VIEWS))))
# The weights of these cells that have to be tuned: all but those that are shipped.
STORED = $(if $(RETUNE),,$(patsubst $(SHIPPED)/%-weights.jsonl,weight@%,$(wildcard $(SHIPPED)/*.jsonl)))
tuned  = $(filter-out $(addsuffix @%,$(STORED)),$(filter $(WEIGHTS),$(1:cell@%=weight@%)))

.SECONDEXPANSION:
.PHONY: table2 prior truths inputs cells
.PHONY: $(PRIORS) $(TRUTHS) $(SINOGRAMS) $(TRIAL_TRUTHS) $(TRIALS) $(WEIGHTS) $(CELLS) $(SCORES)
.PHONY: results calibration ct jet generic weights install folder test lint bench

# ---- Table 2 ----

table2: $(SCORES)
	$(SVCT) table $(records) --format csv > "$$SVCT_WORK/table2.csv"
	$(SVCT) table $(records) --format markdown > "$$SVCT_WORK/table2.md"
	@$(SVCT) table $(records)

records = $(foreach step,$^,$(call record,$(step)))

prior:  $(PRIORS)
truths: $(TRUTHS)
inputs: $(SINOGRAMS) $(call tuned,$(CELLS))
cells:  $(CELLS)

TRAINED = $(filter $(addprefix prior@own-,$(FOLDERS)),$(PRIORS))
$(TRAINED): folder
	$(SVCT) import "$$$(own)" $(IMPORT) | \
	  $(SVCT) train $(RECIPE) $(if $(filter JET,$(own)),$(AS_JETS)) $(TRAIN) $(keep)

$(filter-out $(TRAINED),$(PRIORS)): folder
	@printf '%s\n' "$(if $(own),$$PRIOR,$(set))" $(keep)

$(TRUTHS): prior@$$(set)
	$(SVCT) prior-sample $(call made,$<) -n $(N) --sampler $(method) $(STEPS) \
	  $(call shard,truths) $(keep)

$(SINOGRAMS): truth@$$(set)@$$(method)
	$(SVCT) project $(call made,$<) --views $(views) $(keep)

# Weights are tuned on other images than those that are scored.
$(TRIAL_TRUTHS): prior@$$(set)
	$(SVCT) prior-sample $(call made,$<) -n $(TUNE_N) --sampler ancestral $(STEPS) --seed 1 $(keep)

$(TRIALS): trial-truth@$$(set)
	$(SVCT) project $(call made,$<) --views $(views) --seed 1 $(keep)

$(WEIGHTS): trial@$$(set)@$$(views)
	$(SVCT) tune $(call made,$<) --method $(method) -n $(TUNE_N) $(STEPS) $(TUNE) $(keep)

$(CELLS): sinograms@$$(set)@$$(call sampler,$$(method))@$$(views) $$(call tuned,$$@)
	$(SVCT) reconstruct $(call made,$<) --method $(method) --samples $(SAMPLES) $(STEPS) \
	  $(call shard,cells) $(if $(word 2,$^),--weight $(call made,$(word 2,$^))) $(keep)

$(SCORES): $$(filter cell@$$(set)@%,$(CELLS))
	@cat $(records) | $(SVCT) metrics --features $(FEATURES) --json \
	  $(addprefix --dataset ,$(filter LIDC LDCT JET,$(own))) $(keep)

# Stores are published by name, without the folder that held them.
publish = sed 's|,/[^,]*/|,|' "$$SVCT_WORK/table2.csv" > docs/results/$1

results:
	mkdir -p docs/results
	$(MAKE) table2 DATASETS="ct jet" RUN=results N=128
	$(call publish,table2.csv)
	$(MAKE) table2 DATASETS="ct jet" RUN=spread N=24 SAMPLES=2 FEATURES=none
	$(call publish,spread.csv)
	$(VENV)/bin/python examples/plot_table2.py docs/results/views.png \
	  docs/results/table2.csv docs/results/spread.csv

# ---- Every method beside the exact posterior of a mixture ----

CALIBRATED ?= tv mcg dps pig moments smc exact
# views@sinograms: fewer views hold less evidence each, so they need more sinograms.
CASES      ?= 1@128 3@48 6@24 18@12 180@6
MIXTURE_SINOGRAMS = $(addprefix mixture-sinograms@,$(CASES))
MIXTURE_CELLS     = $(call cross,mixture-cell,$(call cross,$(CALIBRATED),$(CASES)))
.PHONY: mixture $(MIXTURE_SINOGRAMS) $(MIXTURE_CELLS)

calibration: $(MIXTURE_CELLS)
	@cat $(records) | $(SVCT) metrics --features none --dataset mixture --json $(keep)
	$(SVCT) table $(call record,$@) --format csv > "$$SVCT_WORK/calibration.csv"
	$(SVCT) table $(call record,$@) --format markdown > "$$SVCT_WORK/calibration.md"
	@$(SVCT) table $(call record,$@)

mixture: folder
	$(if $(DATA),printf '%s\n' "$$DATA",$(SVCT) prior-sample ct -n 512) | $(SVCT) import --size 64 | \
	  $(SVCT) train --arch mixture --no-augment $(keep)

$(MIXTURE_SINOGRAMS): mixture-sinograms@%: mixture
	$(SVCT) prior-sample $(call made,$<) -n $(call part,2,$*) | \
	  $(SVCT) project --views $(call part,1,$*) $(keep)

$(MIXTURE_CELLS): mixture-cell@%: mixture-sinograms@$$(call part,2,$$*)@$$(call part,3,$$*)
	$(SVCT) reconstruct $(call made,$<) --method $(call part,1,$*) --samples 4 \
	  $(if $(filter mcg dps,$(call part,1,$*)),--weight "$$($(tune-on-mixture))") $(keep)

tune-on-mixture = $(SVCT) prior-sample $(call made,mixture) -n 8 --seed 1 | \
  $(SVCT) project --views $(call part,2,$*) --seed 1 | $(SVCT) tune --method $(call part,1,$*)

# ---- What is shipped ----

ct: install
	$(if $(DATA),,$(error Give DATA=folder of CT scans))
	$(SVCT) import "$$DATA" | $(SVCT) train --steps 7000 -o $(SHIPPED)/ct.safetensors --force

jet: install
	$(SVCT) phantoms jet -n 5896 | \
	  $(SVCT) train $(AS_JETS) --width 32 --rank 48 --steps 4000 -o $(SHIPPED)/jet.safetensors --force

generic: install
	$(SVCT) phantoms objects -n 16000 | \
	  $(SVCT) train --rank 0 --no-augment --steps 5000 -o $(SHIPPED)/generic.safetensors --force

weights: TUNE = --refinements 2
weights: TUNE_N = 8
weights: $(WEIGHTS)
	$(if $(OWN)$(word 2,$(SETS)),$(error Give one shipped prior, as in DATASETS=jet))
	cat $(foreach step,$^,$(call made,$(step))) > $(SHIPPED)/$(DATASETS)-weights.jsonl

# ---- Development ----

install: $(VENV)/installed

$(VENV)/installed: pyproject.toml
	test -x $(VENV)/bin/pip || $(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet --editable '.[dev]'
	touch $@

folder: install
	@mkdir -p $(call record,)

test: install
	OMP_NUM_THREADS=1 $(VENV)/bin/pytest -n auto --maxprocesses 4 --dist worksteal

lint: install
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports --no-cache

bench: install
	$(VENV)/bin/pip install --quiet --editable '.[bench]'
	$(VENV)/bin/python -m tests.benchmarks $(BENCH)
