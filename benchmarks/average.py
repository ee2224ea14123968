"""The error bars of a series: of single frames, of their mean, and of the RMS over time."""

import numpy as np
import torch
import zarr
from scipy.ndimage import gaussian_filter

from benchmarks.generic import PRIOR
from benchmarks.harness import svct, table, verdict, work
from examples import flickering_jet
from svct_tools import Geometry, Projector

# One pattern that six views cannot see makes most of a slice's error, so it takes many slices.
FRAMES, SLICES, SIZE, VIEWS, NOISE = 50, 8, 64, 6, 0.01


def eddies():
    rig = flickering_jet.cameras(SIZE, uneven=False)
    return flickering_jet.series(FRAMES, SLICES, SIZE, rig, NOISE, seed=1)


def waving(seed, edge, waves, turbulence):
    """Lopsided jets whose edge waves, projected on a grid twice as fine. Each slice is another."""
    rng, fine = np.random.default_rng(seed), 2 * SIZE
    x, y = np.meshgrid(*2 * [np.linspace(-0.5, 0.5, fine)])
    distance, angle = np.hypot(x - 0.02, y), np.arctan2(y, x - 0.02)

    def ripples(amplitudes):
        each = enumerate(amplitudes * rng.normal(size=len(amplitudes)))
        return sum(size * np.cos(mode * angle + rng.uniform(0, 2 * np.pi)) for mode, size in each)

    def frame(steady):
        radius = 0.2 * (1 + steady + ripples(waves / np.sqrt(1 + np.arange(9) / 2)))
        jet = (1 - np.tanh((distance - radius) / edge)) / 2
        grain = gaussian_filter(rng.normal(size=x.shape), fine / 50)
        return jet * (0.85 + 0.6 * x + 4 * turbulence * (1 - jet) * grain / grain.std())

    steady = [ripples(np.array([0, 0, *(0.25 / np.arange(2, 8))])) for _ in range(SLICES)]
    truth = torch.tensor(np.array([list(map(frame, steady)) for _ in range(FRAMES)])).float()
    clean = Projector(Geometry.even(fine, VIEWS))(truth).unflatten(-1, (SIZE, 2)).mean(-1) / 2
    noise = NOISE * clean.max().item() * rng.normal(size=clean.shape)
    return torch.nn.functional.avg_pool2d(truth, 2).numpy(), clean.numpy() + noise


FLOWS = {
    "Eddies": eddies,
    "A sharp edge that waves": lambda: waving(1, 0.024, 0.06, 0.05),
    "A soft edge that hardly moves": lambda: waving(2, 0.06, 0.02, 0),
    "Fine turbulence": lambda: waving(3, 0.07, 0.02, 0.15),
}


def spread_skill(samples, truth):
    count, errors = samples.shape[-3], samples.mean(-3) - truth
    return np.sqrt((1 + 1 / count) * samples.var(-3, ddof=1).mean() / np.square(errors).mean())


def rows():
    for number, (name, flow) in enumerate(FLOWS.items()):
        truth, measured = flow()
        np.save(path := work(f"flow-{number}.npy"), measured.astype("f4"))
        rig = "--axes", "tsvd", "--angles", f"0:180:{VIEWS}deg", "--center", (SIZE - 1) / 2
        film, sampled = svct("prepare", path, *rig), (*PRIOR, "--samples", 2)
        one_slice = svct("reconstruct", film, "--slices", 0, *sampled)
        stores = (
            svct("reconstruct", film, "--frames", "::17", *sampled),
            svct("average", film, *PRIOR),
            one_slice,
            svct("average", one_slice, "--rms"),
        )
        frames, mean, course, rms = (zarr.open_array(store)[:] for store in stores)
        true_rms = truth[:, :1].std(0)
        shear = true_rms > true_rms.max() / 2
        found, wanted = rms.mean(1)[shear], true_rms[shear]
        skills = spread_skill(frames, truth[::17]), spread_skill(mean, truth.mean(0))
        ratio = found.mean() / wanted.mean()
        yield (
            name,
            *(f"{skill:.2f}" for skill in skills),
            f"{spread_skill(course.mean(0), truth[:, :1].mean(0)):.2f}",
            f"{ratio - 1:+.0%}",
            f"{np.linalg.norm(found - wanted) / np.linalg.norm(wanted):.0%}",
            f"{spread_skill(rms, true_rms):.2f}",
            verdict(abs(skills[0] - 1) <= 0.15, abs(skills[1] - 1) <= 0.3, abs(ratio - 1) <= 0.1),
        )


def main():
    columns = ["Flow", "Spread-skill of frames", "Of `average`", "Of averaged samples"]
    columns += ["RMS in the shear layer", "Its error by pixel", "Its spread-skill", "Target"]
    table(f"{FRAMES} frames of {SIZE} x {SIZE} from {VIEWS} views", columns, rows())
