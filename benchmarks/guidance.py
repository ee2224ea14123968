"""The cost of a guided step and of a whole sample, with the `ct` prior."""

from unittest import mock

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks import deepinv_peer
from benchmarks.draws import draws
from benchmarks.harness import seconds, table, timed, verdict
from svct_tools import linearise, load_prior, sample_posterior
from svct_tools.jobs.hardware import keep_freed_memory
from svct_tools.priors.networks import NCSNppPrior, NetworkPrior, SmallPrior

BATCH = 8
# Views: steps to time, and the speed-up to reach.
STEP_CASES = {6: (10, 1.3), 18: (10, 1.7), 180: (2, 15)}
# Views: the most that `moments` may take, relative to `dps`.
SAMPLE_CASES = {6: 1, 30: 1, 180: 2}
SAMPLE_STEPS = {"moments": None, "dps": 100}
SAMPLE_BATCH = 4
PAPER_WIDTH = 64


def deepinv_step(prior, truths, measurement, steps, circle):
    physics = deepinv_peer.tomography(truths, measurement.A.geometry.views, circle)
    y = deepinv_peer.measure(physics, truths, measurement.sigma_y)
    sampler = deepinv_peer.dps(prior, steps, weight=1.0)
    return seconds(lambda: deepinv_peer.sample(sampler, physics, y)) / steps


# Every step of both goes through the network, wherever its schedule starts.
@mock.patch.object(SmallPrior, "denoise", NetworkPrior.denoise)
def step(prior, views):
    (steps, target), (truths, measurement) = STEP_CASES[views], draws(BATCH, views)
    ours = seconds(lambda: sample_posterior(prior, measurement, "dps", steps=steps, weight=1.0))
    ours /= steps
    square, circle = (deepinv_step(prior, truths, measurement, steps, c) for c in (False, True))
    return (
        views,
        f"{1e3 * ours / BATCH:.1f}",
        *(f"{1e3 * peer / BATCH:.1f} ({peer / ours:.2f}x)" for peer in (square, circle)),
        f"{target}x",
        verdict(square >= target * ours),
    )


def whole_sample(prior, views):
    _, measurement = draws(BATCH, views)

    def cost(method):
        def draw(count):
            chosen = measurement.select(slice(count))
            return sample_posterior(prior, chosen, method, steps=SAMPLE_STEPS[method])

        draw(1)  # Fills the caches, which a long run pays for once.
        return timed(lambda: draw(SAMPLE_BATCH))[0] / SAMPLE_BATCH

    moments, dps, most = cost("moments"), cost("dps"), SAMPLE_CASES[views]
    cells = (f"{value:.2f}" for value in (moments, dps, moments / dps))
    return views, *cells, most, verdict(moments <= most * dps)


def paper_network(gaussian):
    """Untrained, which costs the same."""
    prior = NCSNppPrior(gaussian, PAPER_WIDTH).requires_grad_(False).eval()
    x, probe = torch.randn(2, SAMPLE_BATCH, gaussian.size, gaussian.size)

    def passes():
        linearise(prior, x, 1.0)[1](probe)

    with FlopCounterMode(display=False) as counter:
        prior.denoise(x, 1.0)
    work = counter.get_total_flops() / SAMPLE_BATCH
    return f"{1e3 * seconds(passes) / SAMPLE_BATCH:.0f}", f"{work / 1e9:.0f}"


def main():
    keep_freed_memory()  # as the command does, and for the peers too
    prior = load_prior("ct")
    table(
        f"A DPS step with the same network, batch of {BATCH}: ms an image",
        ["Views", "svct", "deepinv", "deepinv without the corners", "Goal", "Target"],
        (step(prior, views) for views in STEP_CASES),
    )
    table(
        f"Seconds a sample, batch of {SAMPLE_BATCH}",
        ["Views", "moments", f"dps, {SAMPLE_STEPS['dps']} steps", "Ratio", "At most", "Target"],
        (whole_sample(prior, views) for views in SAMPLE_CASES),
    )
    table(
        f"A forward and a backward pass of ncsnpp, batch of {SAMPLE_BATCH}",
        ["ms an image", "GFLOP of a forward pass"],
        [paper_network(prior.gaussian)],
    )
