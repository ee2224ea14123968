# make table2 [PROFILE=smoke|quick|full|paper] [DATASETS="ct jet"] [METHODS=...] [SEED=1]
#
# This file is the paper's protocol, and docs/guides/table2.md is its manual. The rest is in make/.
#
# A step is named for what it makes, as in cell@ct@dps@6. `$(keep)` notes the path that svct prints,
# and `$(input)` is the one noted by the step before. Every step always runs: svct names its output
# by its recipe, resumes it if it is unfinished, and returns at once if it is done.

.DEFAULT_GOAL := table2
include make/development.mk make/settings.mk make/steps.mk make/priors.mk

# 1. Draw one set of truths from the prior, with the paper's sampler. TEST=folder gives real images.
$(DRAWN_TRUTHS): prior@$$(set)
	$(SVCT) prior-sample $(input) -n $(N) $(truths-sampler) --seed $(TRUTH_SEED) \
	  $(call shard,truths) $(keep)

$(TEST_TRUTHS): prior@$$(set)
	$(SVCT) import "$$TEST" --size $(its-size) $(IMPORT) $(keep)

# 2. Measure them from each number of views, with the noise of Eq. 8.
$(SINOGRAMS): truth@$$(set) | clock
	$(quiet) $(SVCT) project $(input) --seed $(SEED) $(its-rig) $(keep)

# 3. Where a method has a weight and none is shipped, tune it on other images.
$(TRIAL_TRUTHS): prior@$$(set)
	$(quiet) $(SVCT) prior-sample $(input) -n $(TUNE_N) $(truths-sampler) --seed $(TRIAL_SEED) $(keep)

$(TRIALS): trial-truth@$$(set)
	$(quiet) $(SVCT) project $(input) $(its-rig) --seed $(TRIAL_SEED) $(keep)

$(WEIGHTS): trial@$$(set)@$$(views)
	$(quiet) $(SVCT) tune $(input) --method $(method) $(its-options) -n $(TUNE_N) $(TUNE) $(keep)

# 4. Reconstruct the same sinograms by every method.
$(CELLS): sinograms@$$(set)@$$(views) $$(call to-tune,$$@) | prior@$$(set)
	$(quiet) $(SVCT) reconstruct $(input) --method $(method) $(its-options) $(its-prior) \
	  $(its-weight) --samples $(SAMPLES) $(call shard,cells) $(keep)
	$(progress)

# 5. Score them. A true posterior fits the data to the noise, and is distributed like the truths.
$(SCORES): $$(filter cell@$$(set)@%,$(CELLS)) | $(CELLS)
	echo "Scoring $(or $(own),$(set))"
	cat $(records) | \
	  $(quiet) $(SVCT) metrics --features $(FEATURES) --seed $(SEED) --json $(its-name) $(keep)

# 6. Set the methods against the views.
table2: $(SCORES)
	$(call tabulate,$(records))

# A cluster runs these stages one after another, and `truths` and `cells` take SHARD=I/N.
prior:  $(PRIORS)
truths: $(TRUTHS)
inputs: $(SINOGRAMS) $(call to-tune,$(CELLS))
cells:  $(CELLS)

.PHONY: table2 prior truths inputs cells
.SILENT: table2
include make/leaderboard.mk make/calibration.mk make/shipped.mk make/results.mk make/helsinki.mk
