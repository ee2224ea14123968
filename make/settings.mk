# What is evaluated, and at what size. docs/guides/table2.md describes the variables.

PROFILE ?= quick
METHODS ?= mcg dps pig moments
SAMPLES ?= 1
# Those that `make calibration` sets beside the exact posterior.
CALIBRATED ?= tv mcg dps pig moments smc exact

# A data set is a shipped prior, or own-X for the variable X that holds the user's path.
FOLDERS   = DATA LIDC LDCT JET
OWN       = $(strip $(foreach name,$(FOLDERS) PRIOR,$(if $($(name)),own-$(name))))
DATASETS ?= $(if $(OWN),,ct)
SETS      = $(DATASETS) $(OWN)

# Clusters set $WORK and $DATA for their own ends, so these are taken from the command line alone.
WORK := $(value SVCT_WORK)
$(foreach name,$(FOLDERS) PRIOR TEST ARC PROJECT SAMPLER SET TABLE SHOWN,$(eval $(name) =))
SEED = 0
include make/text.mk

ifeq ($(PROFILE),smoke)
  N ?= 2
  VIEWS ?= 1 6 180
  FEATURES ?= none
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
  FEATURES ?= inception,dinov2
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

ifdef SHARD
  ifneq ($(words $(MAKECMDGOALS) $(filter-out truths cells,$(MAKECMDGOALS))),1)
    $(error SHARD goes with one stage: make truths, or make cells)
  endif
endif
