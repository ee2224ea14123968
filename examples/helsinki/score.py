"""score.py SCANS OUT: solve a folder of the challenge's files, and print the scores.

`*_limited.mat` files are solved as they are. If there are none, arcs are cut from `*_full.mat`.
"""

import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import zarr
from matplotlib.figure import Figure
from scipy.io import loadmat

ARCS, STARTS = (90, 60, 30), (0, 120, 240)
BINS = (0.1, 0.3, 0.5, 0.7, 0.9)


def only_variable(file):
    (found,) = (v for k, v in loadmat(file, simplify_cells=True).items() if not k.startswith("__"))
    return found


def cases(folder):
    """Each one's name, file, arc, options and truth."""
    limited = [f for f in sorted(folder.glob("*_limited.mat")) if "recon" not in f.name]
    for file in limited or sorted(folder.glob("*_full.mat")):
        name = file.stem.rpartition("_")[0]
        truths = [folder / f"{stem}_recon_fbp_seg.mat" for stem in (name, file.stem)]
        if "solid" in name or not any(map(Path.exists, truths)):
            print(f"{file.name} is left out: it has no holes, or no truth.", file=sys.stderr)
            continue
        truth = only_variable(next(filter(Path.exists, truths))) > 0
        angles = only_variable(file)["parameters"]["angles"].astype(float)
        if limited:
            yield name, file, round(np.ptp(angles)), [], truth
            continue
        for start in STARTS:
            for arc in ARCS:
                first, last = np.searchsorted(angles, [start, start + arc])
                yield f"{name}_{arc}_{start}", file, arc, ["--views", f"{first}:{last + 1}"], truth


def matthews(probability, truth):
    return np.corrcoef((probability > 0.5).ravel(), truth.ravel())[0, 1]


def draw(rows, file):
    figure = Figure((9, 1.85 * len(rows) + 0.25), layout="constrained")
    titles = ("Truth", "Sample", "Sample", "Sample", "Probability")
    for line, (label, *images) in zip(
        figure.subplots(len(rows), 5, squeeze=False), rows, strict=True
    ):
        for axes, image in zip(line, images, strict=True):
            axes.imshow(image, "gray", vmin=0, vmax=image.max())
            axes.set(xticks=[], yticks=[])
        line[0].set_ylabel(label)
    for axes, title in zip(figure.axes, titles, strict=False):
        axes.set_title(title)
    figure.savefig(file, dpi=100)


def main(folder, out, *options):
    out.mkdir(parents=True, exist_ok=True)
    scores, counts, hardest = defaultdict(list), np.zeros((3, len(BINS) - 1)), {}
    for name, file, arc, views, truth in cases(folder):
        result, samples = out / f"{name}.npy", out / f"{name}.zarr"
        solve = [Path(__file__).with_name("solve.sh"), file, result, *views, *options]
        subprocess.run([*solve, "-o", samples, "--force"], check=True, stdout=sys.stderr)
        probability = np.load(result)
        scores[arc].append(matthews(probability, truth))
        print(f"{name}: {scores[arc][-1]:.3f}", file=sys.stderr)
        for count, weights in zip(counts, (None, probability, 1.0 * truth), strict=True):
            count += np.histogram(probability, BINS, weights=weights)[0]
        if arc < hardest.get(file, [np.inf])[0]:
            label = f"{file.stem.split('_')[-2]}, {arc}°: {scores[arc][-1]:.3f}"
            hardest[file] = arc, label, truth, *zarr.open_array(samples)[0, :3], probability
    if not scores:
        sys.exit(f"{folder} holds none of the challenge's scans with its truth.")
    print("| Arc | Scans | Mean score | Lowest |\n|---|---|---|---|")
    for arc, found in sorted(scores.items(), reverse=True):
        print(f"| {arc}° | {len(found)} | {np.mean(found):.3f} | {min(found):.3f} |")
    print("\n| Probability | Pixels | Its mean | Share that is acrylic |\n|---|---|---|---|")
    for low, high, (pixels, *sums) in zip(BINS, BINS[1:], counts.T, strict=False):
        mean, share = np.divide(sums, max(pixels, 1))
        print(f"| {low} to {high} | {pixels:,.0f} | {mean:.2f} | {share:.2f} |")
    draw([row[1:] for row in hardest.values()], out / "helsinki.png")


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
