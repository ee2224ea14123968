"""How soon a command with nothing to do returns, beside the import of torch."""

import sys
from statistics import median

import numpy as np

from benchmarks.harness import measured, scratch, table, verdict

REPEATS = 5


def typical(*arguments, **options):
    return median(measured(*arguments, **options).seconds for _ in range(REPEATS))


def completed(folder):
    """The arguments of commands whose output is now in `folder`."""

    def run(*arguments):
        done.append(arguments)
        # pip has compiled torch, but leaves an editable install to be compiled on its first run.
        return measured(*arguments, SVCT_WORK=folder, PYTHONDONTWRITEBYTECODE="").printed

    done = []
    truths = run("prior-sample", "ct", "-n", 2, "--steps", 2)
    run("reconstruct", run("project", truths, "--views", 6), "--steps", 2)
    np.save(folder / "images.npy", np.random.default_rng(0).random((16, 32, 32), np.float32))
    run("train", run("import", folder / "images.npy", "--size", 32), "--steps", 2, "--width", 8)
    return done


def rows():
    with scratch() as folder:
        commands = [("--help",), *completed(folder)]
        baseline = typical("-c", "import torch", program=[sys.executable])
        yield '`python -c "import torch"`', f"{baseline:.3f}", "1", ""
        for arguments in commands:
            elapsed = typical(*arguments, SVCT_WORK=folder)
            ratio = elapsed / baseline
            yield f"`svct {arguments[0]}`", f"{elapsed:.3f}", f"{ratio:.2f}", verdict(ratio <= 0.25)


def main():
    columns = ["Command", "Seconds", "Ratio", "At most a quarter"]
    table(f"Help, and outputs that are already complete: median of {REPEATS}", columns, rows())
