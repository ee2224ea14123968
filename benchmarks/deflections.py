"""Six views of deflections, on draws from a Gaussian prior and on new jets."""

from benchmarks.harness import near_one, scores, svct, table, verdict, with_error

COUNT, VIEWS = 32, 6


def rows():
    fitted = svct("phantoms", "jet", "-n", 128)
    gaussian = svct("train", fitted, "--arch", "gaussian", "--rank", 16, "--no-augment")
    drawn = svct("prior-sample", gaussian, "-n", COUNT)
    jets = svct("phantoms", "jet", "-n", COUNT, "--seed", 1)
    for name, truths, prior, method, tolerances in (
        ("Gaussian", drawn, gaussian, "exact", {"nmc": 0.05}),
        ("Gaussian", drawn, gaussian, "moments", {"nmc": 0.05}),
        ("jet", jets, "jet", "moments", {"nmc": 0.1, "spread_skill": 0.15}),
    ):
        y = svct("project", truths, "--views", VIEWS, "--values", "deflections")
        made = svct("reconstruct", y, "--prior", prior, "--method", method, "--samples", 2)
        (score,) = scores(made)
        figures = (with_error(score, key) for key in ("nmc", "spread_skill", "spread_skill_16"))
        yield name, method, *figures, verdict(near_one(score, **tolerances))


def main():
    columns = ["Prior", "Method", "NMC", "Spread-skill", "16x16", "Target"]
    table(f"{COUNT} images from deflections at {VIEWS} views, 2 samples of each", columns, rows())
