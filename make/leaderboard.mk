# make leaderboard: every sampler on the same truths and noise, each run in its own way.

# `unless-given` leaves a variable from the command line as it is.
unless-given = $(if $(filter command,$(origin $1)),,$1="$2")
BOARD   = $(call unless-given,METHODS,mcg dps pig dds daps pnpdm moments) \
          $(call unless-given,VIEWS,3 6 18 90) $(call unless-given,N,32) \
          $(call unless-given,SAMPLES,2) $(call unless-given,FEATURES,none) \
          $(call unless-given,TUNE_N,8) $(call unless-given,TUNE,--refinements 2)
SHOWN   = --columns psnr,nmc,spread_skill,spread_skill_16,crps,evaluations,seconds,verdict
BOARD_SCORES = $(foreach name,$(SETS),"$$SVCT_WORK/steps/leaderboard/scores@$(name)")
.PHONY: leaderboard scores

scores: $(SCORES)

leaderboard: folder
	$(MAKE) scores RUN=leaderboard TRUTHS_BY=second-order $(BOARD)
	$(SVCT) show $(BOARD_SCORES) --plot views --columns psnr,nmc,spread_skill,crps \
	  -o "$$SVCT_WORK/leaderboard.png" --force
	$(call tabulate,$(BOARD_SCORES),$(SHOWN))
