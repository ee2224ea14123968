"""`train --from generic` on fifty images of a kind that it has not seen: discs with holes."""

from benchmarks.harness import scores, svct, table, verdict

SIZE, VIEWS, STEPS = 64, 6, 300
RECIPE = ("--rank", 0, "--rigid", "--rotation", 180, "--steps", STEPS)


def rows():
    fifty = svct("phantoms", "discs", "-n", 50, "--size", SIZE)
    y = svct("project", svct("phantoms", "discs", "--size", SIZE, "--seed", 1), "--views", VIEWS)
    priors = {
        "generic": "generic",
        "From random weights": svct("train", fifty, *RECIPE),
        "--from generic": svct("train", fifty, *RECIPE, "--from", "generic"),
    }
    found = scores(*(svct("reconstruct", y, "--prior", p, "--samples", 4) for p in priors.values()))
    for name, record in zip(priors, found, strict=True):
        figures = record["psnr_of_mean"], 1000 * record["crps"], record["spread_skill"]
        best = all(record["crps"] <= other["crps"] for other in found)
        yield name, *(f"{x:.2f}" for x in figures), verdict(best) if record is found[-1] else ""


def main():
    columns = ["Prior", "Mean of 4 (dB)", "1,000 x CRPS", "Spread-skill", "Target"]
    table(f"16 other discs from {VIEWS} views, after {STEPS} steps on fifty", columns, rows())
