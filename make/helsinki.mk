# make helsinki SCANS=folder scores the challenge's files, and make discs remakes its prior.

HELSINKI = examples/helsinki
.PHONY: helsinki discs

helsinki: install
	$(if $(SCANS),,$(error Give SCANS=folder of the challenge's .mat files))
	PATH="$(abspath $(VENV))/bin:$$PATH" $(VENV)/bin/python $(HELSINKI)/score.py \
	  "$$SCANS" "$$SVCT_WORK/helsinki"

discs: install
	rm -f $(HELSINKI)/discs.safetensors
	$(SVCT) phantoms discs -n 10000 | $(SVCT) train --width 48 --rank 32 --rigid --rotation 0 \
	  --steps 8000 -o $(HELSINKI)/discs.safetensors
