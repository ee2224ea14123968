# What the user gives stays text: neither make nor the shell expands or runs any of it.

quote = '$(subst ','\'',$1)'
given = $(filter command environment,$(firstword $(origin $1)))

# Paths reach the shell through the environment, so any character is safe in them.
PATHS = $(FOLDERS) PRIOR TEST WORK SCANS SVCT_TEST_DATA
$(foreach name,$(PATHS) SET,$(eval override $(name) := $$(value $(name))))
override SVCT_WORK := $(or $(WORK),svct-work)
export SVCT_WORK $(filter-out WORK,$(PATHS))

# Lists of options are split at spaces, except within quotes, and each word is quoted again.
REQUOTE = import shlex, sys; print(shlex.join(shlex.split(sys.argv[1])))
requoted = $(shell $(PYTHON) -c '$(REQUOTE)' $(call quote,$(value $1)) 2> /dev/null)$\
           $(if $(filter-out 0,$(.SHELLSTATUS)),$(error $1 has a quote that is not closed))
$(foreach name,IMPORT TRAIN TUNE PROJECT STEPS RECIPE,\
  $(if $(call given,$(name)),$(eval override $(name) := $$(call requoted,$(name)))))

# The rest are names and numbers, which become parts of the names of steps.
NAMES   = PROFILE RUN PARTS DATASETS METHODS CALIBRATED SAMPLER FEATURES VIEWS CASES ARC N \
          SAMPLES TUNE_N SHARD BENCH SEED TABLE SHOWN
SPECIAL = $$ ` ' " \ ; & | < > ( ) { } [ ] * ? ~ \# % =
$(foreach name,$(NAMES),$(if $(call given,$(name)),$(foreach sign,$(SPECIAL),\
  $(if $(findstring $(sign),$(value $(name))),$(error $(name) cannot contain $(sign))))))

# The shell does arithmetic on the seed, and would read 010 as eight.
ifneq ($(shell echo '$(SEED)' | grep -cxE '0|[1-9][0-9]{0,17}'),1)
  $(error SEED must be a whole number, such as 1, of at most 18 digits)
endif
