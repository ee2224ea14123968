"""The default method on truths drawn from the `ct` prior, as in the paper."""

from tests.benchmarks.harness import near_one, scores, svct, table, verdict, with_error

# Views: sinograms. Fewer views hold less evidence each. No table uses 10 or 47 views.
CASES = {1: 40, 3: 40, 6: 40, 10: 16, 18: 12, 47: 6, 180: 4}


def calibration():
    for views, count in CASES.items():
        truths = svct("prior-sample", "ct", "-n", count, "--seed", 2)
        y = svct("project", truths, "--views", views, "--seed", 2)
        (score,) = scores(svct("reconstruct", y, "--samples", 2))
        nmc, spread = (0.05, 0.1) if views == 1 else (0.03, 0.08)
        yield (
            views,
            count,
            with_error(score, "nmc"),
            with_error(score, "spread_skill"),
            score["verdict"],
            verdict(near_one(score, nmc=nmc, spread_skill=spread)),
        )


def main():
    columns = ["Views", "n", "NMC", "Spread-skill", "Verdict", "Target"]
    table("moments on draws from ct, 2 samples each", columns, calibration())
