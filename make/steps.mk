# The names of the steps, and the words that the rules are written in.

.SECONDEXPANSION:

# Parallel jobs that each start a thread for every core spend their time waiting for each other.
THREADS = $(if $(filter -j%,$(MAKEFLAGS)),OMP_NUM_THREADS=$${OMP_NUM_THREADS:-1})
SVCT    = $(THREADS) $(VENV)/bin/svct
# This leaves out notes, and warnings of the misfit that is being measured. Errors still show.
quiet   = $(if $(VERBOSE),,SVCT_QUIET=1)

# ---- What the methods say about themselves, as variables such as $(dps.option) ----

ifneq ($(filter-out install test lint bench gpu-check,$(or $(MAKECMDGOALS),table2)),)
  # Make brings an included file up to date and then starts again, so svct is there to be asked.
  # It would do that even in a dry run.
  ifeq ($(findstring n,$(firstword -$(MAKEFLAGS))),)
    -include $(VENV)/installed
  endif
  ifneq ($(wildcard $(VENV)/bin/svct),)
    FACTS := $(shell $(SVCT) methods --facts $(sort $(METHODS) $(CALIBRATED)) || echo failed)
    $(if $(filter failed,$(FACTS)),$(error Check METHODS))
    $(foreach fact,$(FACTS),$(eval $(subst =,+=,$(fact))))
    KNOWN = $(foreach name,$(METHODS),$(addsuffix =%,$($(name).option)))
    $(if $(filter-out $(KNOWN),$(SET)),$(error No method takes $(filter-out $(KNOWN),$(SET))))
  endif
endif

left-to-tune = $(filter-out $(subst =, ,$(SET)),$($1.tunable))

# ---- Names: step@set@method@views, as far as those apply ----

cross   = $(foreach a,$1,$(addprefix $a@,$2))
part    = $(word $1,$(subst @, ,$2))
set     = $(call part,2,$@)
method  = $(call part,3,$@)
views   = $(lastword $(subst @, ,$@))
own     = $(patsubst own-%,%,$(filter own-%,$(set)))

PRIORS       = $(call cross,prior,$(SETS))
TRUTHS       = $(call cross,truth,$(SETS))
TEST_TRUTHS  = $(if $(TEST),$(TRUTHS))
DRAWN_TRUTHS = $(if $(TEST),,$(TRUTHS))
SINOGRAMS    = $(call cross,$(TRUTHS:truth@%=sinograms@%),$(VIEWS))
TRIAL_TRUTHS = $(TRUTHS:%=trial-%)
TRIALS       = $(SINOGRAMS:sinograms@%=trial@%)
# A row is finished before the next begins, so the first one shows how long the rest will take.
ROWS         = $(foreach count,$(VIEWS),$(addsuffix @$(count),$(METHODS)))
CELLS        = $(call cross,cell,$(call cross,$(SETS),$(ROWS)))
TUNABLE      = $(foreach name,$(METHODS),$(if $(call left-to-tune,$(name)),$(name)))
WEIGHTS      = $(call cross,weight,$(call cross,$(SETS),$(call cross,$(TUNABLE),$(VIEWS))))
SCORES       = $(call cross,scores,$(SETS))
EVERY_STEP   = $(PRIORS) $(TRUTHS) $(SINOGRAMS) $(TRIAL_TRUTHS) $(TRIALS) $(WEIGHTS) $(CELLS) \
               $(SCORES) folder clock
.PHONY: $(EVERY_STEP)
.SILENT: $(EVERY_STEP)

# The weights that these cells lack.
SHIPPED_WEIGHTS = $(foreach name,$(TUNABLE),$($(name).tuned-for:%=weight@%@$(name)))
to-tune = $(filter-out $(if $(RETUNE)$(ARC)$(PROJECT),,$(addsuffix @%,$(SHIPPED_WEIGHTS))),\
            $(filter $(WEIGHTS),$(1:cell@%=weight@%)))

# ---- The options of a step ----

# Truths have even seeds and trials odd ones, so no SEED scores the images that tuned a weight.
TRUTH_SEED     = $$((2 * $(SEED)))
TRIAL_SEED     = $$((2 * $(SEED) + 1))
truths-sampler = --sampler $(or $(SAMPLER),ancestral) $(STEPS)

its-rig     = $(if $(ARC),--angles $(ARC):$(views)deg,--views $(views)) $(PROJECT)
its-options = --seed $(SEED) $(STEPS) $(addprefix --sampler ,$(SAMPLER)) \
                $(foreach pair,$(filter $(addsuffix =%,$($(method).option)),$(SET)),\
                  --set $(call quote,$(pair)))
its-weight  = $(if $(word 2,$^),--weight $(call made,$(word 2,$^)))
its-prior   = $(if $(TEST),--prior $(call made,prior@$(set)))
its-size    = "$$($(SVCT) info --json $(input) | \
                $(PYTHON) -c 'import json; print(json.loads(input())["size"])')"
its-name    = $(if $(TEST),--dataset "$(or $(own),$(set)) on test images",\
                $(addprefix --dataset ,$(filter LIDC LDCT JET,$(own))))

# Only the stage that was asked for is sharded: a shard prints no path for the steps after it.
shard = $(if $(SHARD),$(if $(filter $1,$(MAKECMDGOALS)),--shard $(SHARD)))

# ---- Passing paths from step to step ----

# Several makes may share a work folder, so each keeps its own records.
export RUN := $(shell echo "$$(uname -n)-$$PPID")
record  = "$$SVCT_WORK/steps/$$RUN/$1"
records = $(foreach step,$^,$(call record,$(step)))
made    = "$$(cat $(call record,$1))"
input   = $(call made,$<)
keep    = > $(call record,$@)

folder: install
	mkdir -p $(call record,)

# ---- What the user sees ----

# The clock starts once the truths are there, since a prior may have taken hours to train.
clock: $(TRUTHS)
	: $(keep)

progress = $(PYTHON) make/progress.py $(call record,clock) $(call record,$@) $(words $(sort $(CELLS)))

table = "$$SVCT_WORK/$(or $(TABLE),$@)"
define tabulate
$(SVCT) table $1 --format csv > $(table).csv
$(SVCT) table $1 $(addprefix --columns ,$(SHOWN)) --format markdown > $(table).md
echo && $(SVCT) table $1 $(addprefix --columns ,$(SHOWN)) && echo
$(SVCT) show $1 --plot views -o $(table).png --force > /dev/null
printf 'Wrote %s.csv, with .md and .png beside it.\n' $(table)
endef
