# Each data set's prior: one that is named, or one that is trained on a folder of images.

# The paper's augmentation of its jets: flips, and any rotation.
AS_JETS = --augment --rigid --rotation 180
TRAINED = $(filter $(addprefix prior@own-,$(FOLDERS)),$(PRIORS))

$(TRAINED): folder
	$(SVCT) import "$$$(own)" $(IMPORT) | \
	  $(SVCT) train $(RECIPE) $(if $(filter JET,$(own)),$(AS_JETS)) $(TRAIN) $(keep)

$(filter-out $(TRAINED),$(PRIORS)): folder
	printf '%s\n' "$(if $(own),$$PRIOR,$(set))" $(keep)
