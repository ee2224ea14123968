"""What keeps `dps` from fitting the data: the weight, the prior or the sampler's steps."""

from unittest import mock

from svct_tools import Geometry, Measurement, Projector, load_prior, sample_posterior
from svct_tools.methods.draw import draw_prior
from svct_tools.metrics.fidelity import nmc, psnr
from svct_tools.priors.mixture import GaussianPrior
from svct_tools.sampling.noise import Noise
from tests.benchmarks.harness import table

IMAGES, VIEWS, SIGMA_Y = 8, 18, 0.58
# The prior, the steps, and the weights to try.
CASES = [
    ("ct", 100, (3, 10, 30, 100, 200)),
    ("its Gaussian fit", 100, (3, 10, 30, 100, 200)),
    ("ct", 1000, (30, 100)),
]


def dps(prior, measurement, steps, weight):
    """The samples, and the largest value that the denoiser gave on the way to them."""
    denoise, peaks = prior.denoise, []

    def watched(x, sigma):
        denoised = denoise(x, sigma)
        if sigma <= 1:
            peaks.append(float(denoised.detach().abs().max()))
        return denoised

    with mock.patch.object(prior, "denoise", watched):
        drawn = sample_posterior(prior, measurement, "dps", steps=steps, weight=weight)
    return drawn[:, 0], max(peaks)


def rows():
    network = load_prior("ct")
    priors = {"ct": network, "its Gaussian fit": GaussianPrior(network.gaussian)}
    A = Projector(Geometry.even(network.size, VIEWS))
    for name, steps, weights in CASES:
        noise = Noise([("dps", image) for image in range(IMAGES)], network.device)
        x = draw_prior(priors[name], noise, "ancestral", 100)
        y = A(x) + SIGMA_Y * noise.normal(VIEWS, network.size)
        for weight in weights:
            drawn, peak = dps(priors[name], Measurement(A, y, SIGMA_Y), steps, weight)
            fit, quality = nmc(A(drawn), y, SIGMA_Y), psnr(drawn, x)
            yield name, steps, weight, f"{fit.mean():.2f}", f"{quality.mean():.1f}", f"{peak:.1f}"


def main():
    columns = [
        "Prior",
        "Steps",
        "Weight",
        "NMC",
        "PSNR (dB)",
        "Largest denoised value from σ = 1 down",
    ]
    table(f"dps on {IMAGES} draws from each prior, {VIEWS} views", columns, rows())
