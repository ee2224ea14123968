# make leaderboard: Table 2 for every sampler, with its calibration and its cost.

# `unless-given` leaves a variable from the command line as it is.
unless-given = $(if $(filter command override,$(origin $1)),,$1="$2")
BOARD = $(call unless-given,METHODS,mcg dps pig dds daps pnpdm moments) \
        $(call unless-given,VIEWS,3 6 18 90) $(call unless-given,N,48) \
        $(call unless-given,SAMPLES,2) $(call unless-given,FEATURES,none) \
        $(call unless-given,TUNE_N,8) $(call unless-given,TUNE,--refinements 2) \
        SHOWN=psnr,nmc,spread_skill,spread_skill_16,crps,evaluations,seconds,verdict
.PHONY: leaderboard

leaderboard: install | $(filter weights results,$(MAKECMDGOALS))
	@$(MAKE) -s table2 TABLE=$@ $(BOARD)
