"""The time to a sample that fits the data as the truth does, beside deepinv with the same network.

Each rival's settings are screened on a few images, cheapest first. One that could be within the
tolerance is run on all of them, and the first that is within it there is the rival's best. Ours is
the fewest of the same numbers of steps that gets there.
"""

import math
from itertools import product

from benchmarks import deepinv_peer
from benchmarks.draws import draws
from benchmarks.harness import near_one, table, timed, verdict, with_error
from svct_tools import load_prior, sample_posterior
from svct_tools.metrics.fidelity import nmc, psnr

VIEWS = (6, 18)
IMAGES, SCREENED = 8, 2
TOLERANCE, SPEED_UP = 0.05, 4
STEPS = (8, 12, 16, 24, 32)
MOMENT_MATCHING = sorted(
    (
        {"steps": steps, "iterations": iterations}
        for steps, iterations in product(STEPS, (2, 3, 5, 8))
    ),
    # A step takes a forward pass, and two backward passes besides those of its iterations.
    key=lambda setting: setting["steps"] * (setting["iterations"] + 3),
)
# More steps bear a larger weight. 1,000 is deepinv's default.
DPS = [
    {"steps": steps, "weight": weight}
    for steps, weights in {100: (4, 10, 25), 300: (15, 40), 1000: (60,)}.items()
    for weight in weights
]
RIVALS = {
    "deepinv moment matching": (deepinv_peer.moment_matching, MOMENT_MATCHING),
    "deepinv DPS": (deepinv_peer.dps, DPS),
}


def score(elapsed, images, truths, fits):
    return {
        "n": len(images),
        "seconds": elapsed / len(images),
        "psnr": float(psnr(images, truths).mean()),
        "nmc": float(fits.mean()),
        "nmc_se": float(fits.std()) / math.sqrt(len(fits)),
    }


def ours(prior, truths, measurement, steps):
    # Fills the caches, as screening does.
    sample_posterior(prior, measurement.select(slice(1)), steps=steps)
    elapsed, images = timed(lambda: sample_posterior(prior, measurement, steps=steps)[:, 0])
    fits = nmc(measurement.A(images), measurement.y, measurement.sigma_y)
    return score(elapsed, images, truths, fits)


def theirs(sampler, physics, truths, y, sigma_y):
    elapsed, images = timed(lambda: deepinv_peer.sample(sampler, physics, y))
    # On the detectors that we have too. The outer ones see air, and would pull any NMC towards 1.
    first = (y.shape[2] - images.shape[-1]) // 2
    shared = (slice(None), 0, slice(first, first + images.shape[-1]))
    fits = nmc(physics.A(images[:, None])[shared], y[shared], sigma_y)
    return score(elapsed, images, truths, fits)


def search(build, settings, prior, truths, measurement):
    """Each setting that is tried, with its score."""
    geometry, sigma_y = measurement.A.geometry, measurement.sigma_y
    physics = deepinv_peer.tomography(truths, geometry.views, exact_adjoint=True)
    y = deepinv_peer.measure(physics, truths, sigma_y)
    chance = 2 * math.sqrt(2 / (SCREENED * geometry.views * geometry.detectors))
    for setting in settings:
        sampler = build(prior, **setting)
        result = theirs(sampler, physics, truths[:SCREENED], y[:SCREENED], sigma_y)
        if near_one(result, nmc=TOLERANCE + chance):
            result = theirs(sampler, physics, truths, y, sigma_y)
        yield setting, result
        if arrived(result):
            return


def arrived(result):
    return near_one(result, nmc=TOLERANCE)


def borderline(result):
    """Outside the tolerance, but by so little that other images could bring it in."""
    margin = min(2 * result["nmc_se"], TOLERANCE)
    return not arrived(result) and near_one(result, nmc=TOLERANCE + margin)


def outcome(own, results):
    """The rival's time relative to ours, if it got there, and the verdict."""
    quick = [result for result in results if result["seconds"] < SPEED_UP * own["seconds"]]
    judged = verdict(arrived(own), not any(map(arrived, quick)))
    if judged == "met" and any(map(borderline, quick)):
        judged = "too close to call"
    best = results[-1]
    return f"{best['seconds'] / own['seconds']:.2f}x" if arrived(best) else "", judged


def cells(result):
    return (
        result["n"],
        with_error(result, "nmc"),
        f"{result['psnr']:.1f}",
        f"{result['seconds']:.2f}",
    )


def trials(prior, views, outcomes):
    """A row for each run. How each rival ended is added to `outcomes`."""
    truths, measurement = draws(IMAGES, views)
    for steps in STEPS:
        own = ours(prior, truths, measurement, steps)
        yield "svct", f"steps {steps}", *cells(own)
        if arrived(own):
            break
    for name, (build, settings) in RIVALS.items():
        results = []
        for setting, result in search(build, settings, prior, truths, measurement):
            results.append(result)
            described = ", ".join(f"{key} {value}" for key, value in setting.items())
            yield name, described, *cells(result)
        best = described if arrived(result) else "none of those tried"
        fits = "yes" if arrived(own) else "no"
        outcomes.append((views, name, fits, best, *outcome(own, results)))


def main():
    prior, outcomes = load_prior("ct"), []
    for views in VIEWS:
        columns = ["Method", "Settings", "n", "NMC", "PSNR", "Seconds a sample"]
        table(f"Draws from ct, {views} views", columns, trials(prior, views, outcomes))
    table(
        f"To NMC 1 ± {TOLERANCE}: {SPEED_UP}x faster, or the rival does not get there",
        ["Views", "Rival", "svct gets there", "Rival gets there with", "Speed-up", "Target"],
        outcomes,
    )
