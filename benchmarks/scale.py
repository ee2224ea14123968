"""Time, peak memory and files as the number of images grows, with a Gaussian prior."""

from benchmarks.harness import measured, scratch, svct, table, verdict

SMALL, MIDDLE, PAPER = 2_000, 20_000, 50_000
FITTED_IMAGES, VIEWS = 64, 6
MAX_GROWTH = 1.25


def pipeline(run, prior, count):
    truths = run("prior-sample", prior, "-n", count)
    sinograms = run("project", truths, "--views", VIEWS)
    run("metrics", run("reconstruct", sinograms, "--method", "exact"), "--features", "none")


def other_commands(run, folder, count):
    images = run("phantoms", "ellipses", "-n", count)
    array = run("export", images, "-o", folder / "images.npy")
    run("import", array)
    run("train", images, "--steps", 5)
    run("show", images)
    run("info", images)


def files(folder):
    return sum(path.is_file() for path in folder.rglob("*"))


def costs(commands):
    """For each command that `commands(run, folder)` runs: its `Run`, and the files it added."""

    def run(name, *arguments):
        before = files(folder)
        result = measured(name, *arguments, SVCT_WORK=folder)
        found[name] = result, files(folder) - before
        return result.printed

    found = {}
    with scratch() as folder:
        commands(run, folder)
    return found


def rows(prior, results):
    """A row for each command and count. Each `Run` is added to `results`, by name and count."""
    for count in (SMALL, MIDDLE, PAPER):
        found = costs(lambda run, _, count=count: pipeline(run, prior, count))
        if count != PAPER:
            found |= costs(lambda run, folder, count=count: other_commands(run, folder, count))
        for name, (run, made) in found.items():
            results.setdefault(name, {})[count] = run
            yield name, f"{count:,}", f"{run.seconds:.1f}", f"{run.peak_bytes / 1e6:.0f}", made


def growth(name, runs):
    memory = runs[MIDDLE].peak_bytes / runs[SMALL].peak_bytes
    cells = name, f"{memory:.2f}", verdict(memory <= MAX_GROWTH)
    if PAPER not in runs:
        return *cells, "", ""
    # Between the two larger counts, where start-up hides least.
    pace = (runs[PAPER].seconds / PAPER) / (runs[MIDDLE].seconds / MIDDLE)
    return *cells, f"{pace:.2f}", verdict(pace <= MAX_GROWTH)


def main():
    fitted = svct("prior-sample", "ct", "-n", FITTED_IMAGES)
    prior, results = svct("train", fitted, "--arch", "gaussian"), {}
    columns = ["Command", "Images", "Seconds", "Peak MB", "Files"]
    table(f"A Gaussian prior, {VIEWS} views", columns, rows(prior, results))
    table(
        f"Growth, each at most {MAX_GROWTH}x",
        [
            *("Command", f"Peak, {MIDDLE:,} / {SMALL:,}", "Target"),
            *(f"Time an image, {PAPER:,} / {MIDDLE:,}", "Target"),
        ],
        (growth(name, runs) for name, runs in results.items()),
    )
