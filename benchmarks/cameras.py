"""Six uneven cameras, stated and fitted, beside an ideal rig. All projections are exact."""

from pathlib import Path

import numpy as np

from benchmarks.harness import svct, table, verdict, work
from examples import flickering_jet as jet
from svct_tools.store.store import Store

SIZE, FINE, SCORED, SAMPLES = 64, 4, 8, 4
# The flow, its frames and slices, and the noise as a share of the peak.
CASES = [
    ("jet", 50, 4, 0.01),
    ("jet", 20, 1, 0.03),
    ("round", 200, 1, 0.005),
    ("drops", 50, 1, 0.01),
]
WITHIN = (np.arange(SIZE * FINE) + 0.5) / FINE - 0.5


def blobs(flow, frames, slices):
    """(frames, slices, blobs, 4). The round flow is lopsided only faintly, and flickers little."""
    made = np.array([*jet.jet(frames, slices, SIZE, seed=1)])
    if flow == "round":
        made[:, :, 1:, 0] *= 0.3
    if flow == "drops":
        made[..., 3] *= 1.5
        made[..., 0] = np.abs(made[..., 0]) * 0.7
    return made


def image(flow, frame):
    """Drops are the same blobs with sharp edges: discs whose radius is the last number."""
    if flow != "drops":
        return jet.image(frame, SIZE)
    value, x, y, radius = np.moveaxis(frame, -1, 0)[..., None, None]
    places = WITHIN - (SIZE - 1) / 2
    fine = (value * (np.hypot(places - x, places[:, None] - y) < radius)).sum(1)
    return fine.reshape(-1, SIZE, FINE, SIZE, FINE).mean((2, 4))


def film(flow, frame, cameras):
    if flow != "drops":
        return jet.film(frame, cameras, SIZE)
    value, x, y, radius = np.moveaxis(frame, -1, 0)[..., None, None]
    degrees, center, magnification, gain = cameras.T[..., None]
    angle = np.deg2rad(degrees)
    distance = (WITHIN - center) / magnification - (x * np.cos(angle) - y * np.sin(angle))
    fine = gain * (2 * value * np.sqrt((radius**2 - distance**2).clip(0))).sum(1)
    return fine.reshape(*fine.shape[:2], SIZE, FINE).mean(-1)


def as_fitted(made, true, fitted):
    """The blobs with the shift and the zoom that the fitted cameras differ by."""
    zoom = np.exp(np.log(true[:, 2] / fitted["magnification"]).mean())
    angle = np.deg2rad(true[:, 0])
    steps = np.array([np.cos(angle), -np.sin(angle)]) * fitted["magnification"]
    shift = np.linalg.lstsq(steps.T, true[:, 1] - fitted["center"], rcond=None)[0]
    return made * (1 / zoom, zoom, zoom, zoom) + (0, *shift, 0)


def case(flow, frames, slices, noise):
    made, folder = blobs(flow, frames, slices), work(f"cameras-{flow}-{frames}")
    folder.mkdir(exist_ok=True)
    ideal, uneven = jet.cameras(SIZE, uneven=False), jet.cameras(SIZE)
    jet.write_table(stated := folder / "cameras.csv", uneven)
    normal = np.random.default_rng(0).standard_normal((frames, slices, len(ideal), SIZE))
    filmed = [np.array([film(flow, frame, rig) for frame in made]) for rig in (ideal, uneven)]
    for name, clean in zip(("ideal", "uneven"), filmed, strict=True):
        np.save(folder / f"{name}.npy", clean + noise * filmed[0].max() * normal)
    scored = np.arange(SCORED) * (frames // SCORED)

    def run(name, *options):
        chosen = "--frames", ",".join(map(str, scored)), "--slices", "0"
        sinograms = svct("prepare", folder / f"{name}.npy", "--axes", "tsvd", *options)
        found = Store(Path(sinograms)).attributes
        result = Store(Path(svct("reconstruct", sinograms, *chosen, "--samples", SAMPLES)))
        mean = result.read(0, SCORED).mean(1)
        frames = made[scored, :1]
        if "auto" in options:
            frames = as_fitted(frames, uneven, found["findings"]["cameras"]["value"])
        truth = np.concatenate([image(flow, frame) for frame in frames])
        return -10 * np.log10(((mean - truth) ** 2).mean((1, 2))).mean(), found["sigma_y"]

    runs = (
        run("ideal", "--angles", stated),
        run("uneven", "--cameras", stated),
        run("uneven", "--angles", stated, "--cameras", "auto"),
    )
    (best, given, fitted), levels = np.transpose(runs)
    return (
        f"{flow}, {frames} frames of {slices}, noise {noise:.1%}",
        f"{best:.2f}",
        f"{given - best:+.2f}",
        f"{fitted - best:+.2f}",
        ", ".join(f"{level / levels[0]:.2f}" for level in levels[1:]),
        verdict(given > best - 0.3, fitted > best - 1),
    )


def main():
    columns = [
        "Flow",
        "Ideal rig",
        "Stated",
        "Fitted",
        "Noise estimates, over the ideal's",
        "Target",
    ]
    title = f"PSNR in dB of the mean of {SAMPLES} samples, over {SCORED} frames"
    table(title, columns, (case(*each) for each in CASES))
