# make ct, jet, generic and weights remake what is shipped.

SHIPPED = svct_tools/priors/shipped
# The readings of the paper's step, and the views at which those that are no default are tuned.
RULES      = literal authors bounded
RULE_VIEWS = 6 18
# The later methods are tuned for ct alone, at the views of the leaderboard.
LATER      = METHODS="dds daps pnpdm" VIEWS="3 6 18 90"
.PHONY: ct jet generic weights tuned

# A shipped file has no receipt, so svct would not replace it. The new one is made in the work folder.
ship = prior=$$($1) && cp "$$prior" $(SHIPPED)/$@.safetensors
need-data = $(if $(DATA),,$(error Give DATA=folder of CT scans))

ct: install
	$(need-data)
	$(call ship,$(VENV)/bin/torchrun --standalone --nproc-per-node 2 -m svct_tools train \
	  "$$($(SVCT) import "$$DATA")" --from ct --noisy --rotation 5 --batch-size 32 --minutes 95)

jet: install
	$(call ship,$(SVCT) phantoms jet -n 5896 | \
	  $(SVCT) train $(AS_JETS) --width 32 --rank 48 --steps 4000)

generic: install
	$(need-data)
	$(call ship,$(SVCT) phantoms assorted -n 16000 --images "$$($(SVCT) import "$$DATA")" | \
	  $(SVCT) train --from generic --rigid --rotation 0 --gain 2.5 --steps 4500)

weights: folder
	$(if $(OWN)$(word 2,$(SETS)),$(error Give one shipped prior, as in DATASETS=jet))
	$(if $(call given,METHODS)$(call given,VIEWS)$(SET),$(error Leave out METHODS, VIEWS and SET))
	rm -f $(call record,tuned)
	$(MAKE) -s tuned RUN=$(RUN)
	$(foreach rule,$(RULES),$(MAKE) -s tuned RUN=$(RUN) SET=rule=$(rule) VIEWS="$(RULE_VIEWS)" &&) true
	$(if $(filter ct,$(DATASETS)),$(MAKE) -s tuned RUN=$(RUN) $(LATER))
	sort -u $(call record,tuned) > $(SHIPPED)/$(DATASETS)-weights.jsonl

tuned: TUNE = --refinements 2
tuned: TUNE_N = 8
tuned: VERBOSE = 1
tuned: $(WEIGHTS)
	cat $(foreach step,$^,$(call made,$(step))) >> $(call record,$@)
