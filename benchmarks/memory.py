"""The peak memory of `reconstruct` by every method, as the number of images grows tenfold."""

from benchmarks.harness import measured, scratch, svct, table, verdict
from benchmarks.scale import MAX_GROWTH, MIDDLE, SMALL, VIEWS
from svct_tools.methods.registry import METHODS

# Memory does not depend on the steps. Slow methods get smaller images, to finish in minutes.
SIZES, USUAL_SIZE = {"fbp": 128, "tv": 32}, 64


def rows(folder):
    def run(*words):
        return measured(*words, SVCT_WORK=folder)

    made = {}
    for name, method in METHODS.items():
        size = SIZES.get(name, USUAL_SIZE)
        if size not in made:
            fitted = svct("phantoms", "ellipses", "-n", 64, "--size", size)
            prior = svct("train", fitted, "--arch", "gaussian", "--rank", 8, "--no-augment")
            truths = (run("prior-sample", prior, "-n", n).printed for n in (SMALL, MIDDLE))
            made[size] = [run("project", x, "--views", VIEWS, "--sigma-y", 1) for x in truths]
        options = ["--steps", 2, *(["--set", f"{method.copies}=2"] if method.copies else [])]
        few, many = (
            run("reconstruct", y.printed, "--method", name, *options).peak_bytes for y in made[size]
        )
        growth = many / few
        cells = f"{few / 1e6:.0f}", f"{many / 1e6:.0f}", f"{growth:.2f}"
        yield name, size, *cells, verdict(growth <= MAX_GROWTH)


def main():
    columns = ["Method", "Size", f"MB at {SMALL:,}", f"At {MIDDLE:,}", "Ratio", "Target"]
    with scratch() as folder:
        table(f"Peak memory at {VIEWS} views", columns, rows(folder))
