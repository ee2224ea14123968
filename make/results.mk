# make results remakes what is published in docs/results. It needs the public test data.

PUBLISHED = docs/results
BOTH      = DATASETS="ct jet"
SPREAD    = $(BOTH) N=24 SAMPLES=2 FEATURES=none
.PHONY: results

# Stores are published by name, without the folder that held them.
publish = $(SVCT) table $2 --format csv | sed 's|,/[^,]*/|,|' > $(PUBLISHED)/$1.csv
scores  = $(foreach run,$1,"$$SVCT_WORK/steps/$(run)"/scores@*)

results: folder
	$(if $(SVCT_TEST_DATA),,$(error Set SVCT_TEST_DATA))
	$(MAKE) table2 RUN=results $(BOTH) N=128
	$(call publish,table2,$(call scores,results))
	$(MAKE) table2 RUN=spread $(SPREAD)
	$(call publish,spread,$(call scores,spread))
	$(MAKE) table2 RUN=one-sampler $(SPREAD) SAMPLER=ancestral VIEWS="1 6 18"
	$(call publish,one-sampler,$(call scores,one-sampler))
	$(foreach rule,$(RULES),$(MAKE) table2 RUN=$(rule) $(BOTH) N=16 FEATURES=none \
	  METHODS="$(RULED)" SET=rule=$(rule) VIEWS="$(RULE_VIEWS)" &&) true
	$(call publish,rules,$(call scores,$(RULES)))
	$(MAKE) table2 RUN=patients TEST="$$SVCT_TEST_DATA/ct128/test" METHODS="tv moments" \
	  VIEWS="6 18 90" SAMPLES=4 FEATURES=none
	$(call publish,patients,$(call scores,patients))
	$(MAKE) leaderboard
	$(call publish,leaderboard,$(call scores,leaderboard))
	cp "$$SVCT_WORK/leaderboard.png" $(PUBLISHED)
	rm -f $(PUBLISHED)/views.png $(PUBLISHED)/spread.png
	$(SVCT) show $(call scores,results) --plot views --columns psnr,nmc,kd_dinov2 \
	  -o $(PUBLISHED)/views.png
	$(SVCT) show $(call scores,spread) --plot views \
	  --columns spread_skill,spread_skill_4,spread_skill_16 -o $(PUBLISHED)/spread.png

RULED = $(foreach name,$(METHODS),$(if $(filter rule,$($(name).option)),$(name)))
