"""Synthetic jets that the `jet` prior has not seen, from six views."""

from benchmarks.harness import near_one, scores, svct, table, verdict, with_error

JETS, VIEWS = 32, 6


def rows():
    y = svct("project", svct("phantoms", "jet", "-n", JETS, "--seed", 1), "--views", VIEWS)
    ours, tv = scores(
        svct("reconstruct", y, "--prior", "jet", "--samples", 4),
        svct("reconstruct", y, "--method", "tv"),
    )
    gain = ours["psnr_of_mean"] - tv["psnr"]
    yield (
        f"{ours['psnr_of_mean']:.2f}",
        f"{tv['psnr']:.2f}",
        with_error(ours, "nmc"),
        with_error(ours, "spread_skill"),
        verdict(gain >= 2, near_one(ours, nmc=0.05, spread_skill=0.15)),
    )


def main():
    columns = ["Mean of 4 (dB)", "tv (dB)", "NMC", "Spread-skill", "Target"]
    table(f"moments on {JETS} new jets, {VIEWS} views", columns, rows())
