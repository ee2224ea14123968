# make calibration: every method beside the exact posterior of a mixture.

# views@sinograms: fewer views hold less evidence each, so they need more sinograms.
CASES            ?= 1@128 3@48 6@24 18@12 180@6
MIXTURE_SINOGRAMS = $(addprefix mixture-sinograms@,$(CASES))
MIXTURE_CELLS     = $(call cross,mixture-cell,$(call cross,$(CALIBRATED),$(CASES)))
.PHONY: calibration mixture $(MIXTURE_SINOGRAMS) $(MIXTURE_CELLS)
.SILENT: calibration

mixture: folder
	$(if $(DATA),printf '%s\n' "$$DATA",$(SVCT) prior-sample ct -n 512) | $(SVCT) import --size 64 | \
	  $(SVCT) train --arch mixture --no-augment $(keep)

$(MIXTURE_SINOGRAMS): mixture-sinograms@%: mixture
	$(SVCT) prior-sample $(input) -n $(call part,2,$*) | \
	  $(SVCT) project --views $(call part,1,$*) $(keep)

$(MIXTURE_CELLS): mixture-cell@%: mixture-sinograms@$$(call part,2,$$*)@$$(call part,3,$$*)
	$(SVCT) reconstruct $(input) --method $(call part,1,$*) --samples 4 \
	  $(if $($(call part,1,$*).tunable),--weight "$$($(tune-on-mixture))") $(keep)

tune-on-mixture = $(SVCT) prior-sample $(call made,mixture) -n 8 --seed 1 | \
  $(SVCT) project --views $(call part,2,$*) --seed 1 | $(SVCT) tune --method $(call part,1,$*)

calibration: $(MIXTURE_CELLS)
	cat $(records) | $(SVCT) metrics --features none --dataset mixture --json $(keep)
	$(call tabulate,$(call record,$@))
