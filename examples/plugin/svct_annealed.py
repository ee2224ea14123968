"""A sampler with its own loop. docs/guides/tutorial.md puts it through the paper's test."""

from itertools import pairwise

from torch import Tensor

from svct_tools import Measurement, Method, Option, Prior, Run, Tuning, condition


def annealed(prior: Prior, measurement: Measurement, run: Run, width: float) -> Tensor:
    """Denoise, fit the data as if the result were off by width · σ, and add the next noise."""
    x = run.start(run.levels[0])
    for sigma, after in run.progress(pairwise([*run.levels, 0])):
        fitted = condition(measurement, prior.denoise(x, sigma), width * sigma)
        x = fitted + after * run.normal(*x.shape[1:])
    return x


METHOD = Method(
    annealed,
    "denoise, fit and add noise again",
    style="sampler",
    options={"width": Option(float, "How far the fit may move, in units of σ.", 1.0, least=1e-6)},
    tuning=Tuning("width"),
)
