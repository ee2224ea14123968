# make ct, jet, generic and weights remake what is shipped.

SHIPPED = svct_tools/priors/shipped
# The readings of the paper's step, and the views at which those that are no default are tuned.
RULES      = literal authors bounded
RULE_VIEWS = 6 18
# The later methods are tuned for ct alone, at the views of the leaderboard.
LATER      = METHODS="dds daps pnpdm" VIEWS="3 6 18 90"
.PHONY: ct jet generic weights tuned

ct: install
	$(if $(DATA),,$(error Give DATA=folder of CT scans))
	$(SVCT) import "$$DATA" | $(SVCT) train --steps 7000 -o $(SHIPPED)/ct.safetensors --force

jet: install
	$(SVCT) phantoms jet -n 5896 | \
	  $(SVCT) train $(AS_JETS) --width 32 --rank 48 --steps 4000 -o $(SHIPPED)/jet.safetensors --force

generic: install
	$(SVCT) phantoms objects -n 16000 | \
	  $(SVCT) train --rank 0 --no-augment --steps 5000 -o $(SHIPPED)/generic.safetensors --force

weights: folder
	$(if $(OWN)$(word 2,$(SETS)),$(error Give one shipped prior, as in DATASETS=jet))
	rm -f $(call record,tuned)
	$(MAKE) tuned
	$(foreach rule,$(RULES),$(MAKE) tuned SET=rule=$(rule) VIEWS="$(RULE_VIEWS)" &&) true
	$(if $(filter ct,$(DATASETS)),$(MAKE) tuned $(LATER))
	sort -u $(call record,tuned) > $(SHIPPED)/$(DATASETS)-weights.jsonl

tuned: TUNE = --refinements 2
tuned: TUNE_N = 8
tuned: $(WEIGHTS)
	cat $(foreach step,$^,$(call made,$(step))) >> $(call record,$@)
