"""`make gpu-check`: the projectors and every method on a GPU, beside the CPU.

Both devices get the same random numbers. With a Gaussian prior, all is float32 and their images
must agree. A network runs in bfloat16 or TF32 on a GPU, so there the images' PSNR must agree.
$SVCT_DEVICE names another device than the first GPU.
"""

import os
import sys
from functools import partial

import torch

from benchmarks.harness import relative_difference, table, timed, verdict
from svct_tools import Geometry, Measurement, Projector, SvctError, load_prior, sample_posterior
from svct_tools.jobs.hardware import Hardware
from svct_tools.methods.draw import draw_prior
from svct_tools.methods.registry import METHODS
from svct_tools.metrics.fidelity import psnr
from svct_tools.physics.torch_radon import TorchRadonProjector
from svct_tools.priors.mixture import GaussianPrior
from svct_tools.sampling.noise import Noise

CPU = torch.device("cpu")
IMAGES, VIEWS, SIGMA_Y = 4, 18, 0.5
# Forward and adjoint. torch-radon interpolates in another way, and its adjoint is approximate.
OUR_TOLERANCES, RADON_TOLERANCES = (1e-4, 1e-4), (0.01, 0.1)
MAX_DIFFERENCE, MAX_DECIBELS = 0.02, 1.0
OPTIONS = {"smc": {"particles": 4}}


def main():
    hardware = Hardware(os.environ.get("SVCT_DEVICE") or "cuda")
    try:
        device = hardware.device()
    except SvctError as error:
        sys.exit(f"This check needs a GPU. {error}")
    print(f"{hardware.description()} beside {Hardware('cpu').description()}")
    noise = Noise([("gpu-check", row) for row in range(IMAGES)], CPU)
    truths = draw_prior(load_prior("ct"), noise, "second-order", 32)
    table(
        f"Projectors: relative differences from the CPU, and ms for {IMAGES} images both ways",
        ["Projector", "Forward", "Adjoint", "CPU", "Device", "Target"],
        projector_rows(truths, device),
    )
    table(
        f"Methods: {IMAGES} images at {VIEWS} views",
        ["Method", "Difference, Gaussian", "CPU dB", "Device dB", "CPU s", "Device s", "Target"],
        (method_row(name, "ct", truths, device) for name in METHODS),
    )


def projector_rows(truths, device):
    size = truths.shape[-1]
    parallel, fan = Geometry.even(size, 180), Geometry.even(size, 180, source=2 * size)
    cases = [
        ("Parallel", parallel, Projector, OUR_TOLERANCES),
        ("Parallel, matrix-free", parallel, partial(Projector, sparse=False), OUR_TOLERANCES),
        ("Fan", fan, Projector, OUR_TOLERANCES),
        ("torch-radon", parallel, TorchRadonProjector, RADON_TOLERANCES),
    ]
    for name, geometry, make, tolerances in cases:
        try:
            operators = {"cpu": Projector(geometry), device: make(geometry, device)}
        except SvctError as error:
            yield name, "", "", "", "", f"not run: {str(error).splitlines()[0]}"
            continue
        y = operators["cpu"](truths)
        runs = [_both_ways(A, truths.to(place), y.to(place)) for place, A in operators.items()]
        (_, expected), (_, found) = runs
        differences = list(map(relative_difference, found, expected))
        met = verdict(*(d < limit for d, limit in zip(differences, tolerances, strict=True)))
        yield name, *(f"{d:.1e}" for d in differences), *(f"{1e3 * t:.1f}" for t, _ in runs), met


def _both_ways(A, x, y):
    def apply():
        return A(x).cpu(), A.T(y).cpu()  # The copies wait for the device.

    apply()
    return timed(apply)


def method_row(name, prior_name, truths, device, **options):
    geometry, options = Geometry.even(truths.shape[-1], VIEWS), OPTIONS.get(name, {}) | options
    y = Projector(geometry)(truths)
    y += SIGMA_Y * torch.randn(y.shape, generator=torch.Generator().manual_seed(0))

    def run(place):
        measurement = Measurement(Projector(geometry, place), y.to(place), SIGMA_Y)
        network = load_prior(prior_name, place)
        gaussian = GaussianPrior(network.gaussian)

        def draw(prior, **changes):
            return sample_posterior(prior, measurement, name, **options | changes)[:, 0].cpu()

        by_gaussian = draw(gaussian)
        prior = gaussian if METHODS[name].needs_closed_form else network
        draw(prior, steps=2)  # A GPU chooses its kernels on first use.
        seconds, images = timed(lambda: draw(prior))
        return by_gaussian, float(psnr(images, truths).mean()), seconds

    images, decibels, seconds = zip(run(CPU), run(device), strict=True)
    difference = relative_difference(images[1], images[0])
    met = verdict(difference < MAX_DIFFERENCE, abs(decibels[1] - decibels[0]) < MAX_DECIBELS)
    return name, f"{difference:.1e}", *(f"{each:.2f}" for each in (*decibels, *seconds)), met
