# make results remakes what is published in docs/results. It needs the public test data.

PUBLISHED = docs/results
PARTS     = patients table2 one-sampler leaderboard rules
BOTH      = $(call unless-given,DATASETS,ct jet)
DISTANCES = $(call unless-given,FEATURES,dinov2$(comma)inception-tv)
RULED     = $(foreach name,$(METHODS),$(if $(filter rule,$($(name).option)),$(name)))
comma     = ,
CRITERIA  = psnr,nmc,kd_dinov2,kd_inception_tv
SPREADS   = spread_skill,spread_skill_4,spread_skill_16
RANKING   = psnr,nmc,spread_skill,crps
.PHONY: results $(PARTS:%=publish-%)
.SILENT: results $(PARTS:%=publish-%)

# Each part leaves NAME.csv in the work folder. Stores are published by name alone.
publish = sed -E 's|,[^,]*/([^,/]*\.zarr),|,\1,|' "$$SVCT_WORK/$1.csv" > $(PUBLISHED)/$1.csv
picture = $(SVCT) show $(PUBLISHED)/$1.csv --plot views --columns $3 --force \
  -o "$$SVCT_WORK/figure.png" > /dev/null && cp "$$SVCT_WORK/figure.png" $(PUBLISHED)/$2.png

results: | $(filter weights,$(MAKECMDGOALS))
	$(foreach part,$(PARTS),$(MAKE) -s publish-$(part) &&) true

publish-patients:
	$(if $(SVCT_TEST_DATA),,$(error Set SVCT_TEST_DATA))
	$(MAKE) -s table2 TABLE=patients DATASETS=ct TEST="$$SVCT_TEST_DATA/ct128/test" \
	  METHODS="tv $(METHODS)" $(call unless-given,VIEWS,6 18 90) SAMPLES=4 $(DISTANCES)
	$(call publish,patients)

# Table 2 has the leaderboard's N and SAMPLES, so the cells that they share are made once.
publish-table2:
	$(MAKE) -s table2 $(BOTH) $(call unless-given,N,48) SAMPLES=2 $(DISTANCES)
	$(call publish,table2)
	$(call picture,table2,views,$(CRITERIA))
	$(call picture,table2,spread,$(SPREADS))

# In Table 2, `moments` is also judged on how its sampler differs from that of the truths.
publish-one-sampler:
	$(MAKE) -s table2 TABLE=one-sampler $(BOTH) METHODS=moments SAMPLER=warm-start \
	  $(call unless-given,N,48) SAMPLES=2 $(call unless-given,FEATURES,dinov2)
	$(call publish,one-sampler)

publish-leaderboard:
	$(MAKE) -s leaderboard
	$(call publish,leaderboard)
	$(call picture,leaderboard,leaderboard,$(RANKING))

publish-rules:
	$(foreach rule,$(RULES),$(MAKE) -s table2 TABLE=$(rule) $(BOTH) METHODS="$(RULED)" \
	  $(call unless-given,N,16) $(call unless-given,VIEWS,$(RULE_VIEWS)) FEATURES=none \
	  SET=rule=$(rule) &&) true
	$(SVCT) table $(RULES:%="$$SVCT_WORK/%.csv") --format csv > "$$SVCT_WORK/rules.csv"
	$(call publish,rules)
