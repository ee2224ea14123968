"""Skip the noise levels at which a posterior sampler has nothing to decide.

The data fix an image's coarse shape, so high noise levels only confirm it. Sampling can begin at
the first level that drowns whatever the data leave free, from the mean of the posterior under the
prior's Gaussian fit. Few views or a short arc leave more free, and so begin higher.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from svct_tools.priors.gaussian import Gaussian
from svct_tools.priors.mixture import GaussianPrior
from svct_tools.sampling.innovation import largest_deviation
from svct_tools.sampling.measurement import Measurement
from svct_tools.sampling.moments import moments

# The first level over the posterior's largest deviation. A Gaussian loses under 2% of that one.
MARGIN = 2.0
LEVELS_A_SOLVE = 4
# A measurement this many times as noisy as σ_y is as good as missing. MARGIN allows for a few.
MISSING_NOISE, MAX_MISSING = 10, 0.1


def skipped_levels(gaussian: Gaussian, measurement: Measurement, levels: Sequence[float]) -> int:
    """How many of these falling levels lie above the first that is needed."""
    needed = MARGIN * largest_deviation(measurement, gaussian, levels[0])
    return sum(level >= needed for level in levels[1:-1])


def has_gaps(measurement: Measurement) -> Tensor:
    """A mask of the images whose data leave more free than `skipped_levels` takes them to."""
    if (noise := measurement.relative_noise) is None:
        return torch.tensor(False)
    gaps = (noise > MISSING_NOISE).float().mean((1, 2), keepdim=True) > MAX_MISSING
    return gaps.any(0, keepdim=True) if measurement.operator.coupled else gaps


@torch.no_grad()
def gaussian_mean(
    gaussian: Gaussian, measurement: Measurement, x: Tensor, levels: Sequence[float]
) -> Tensor:
    """Take x, the prior's mean, near the Gaussian posterior's. No network is evaluated.

    The solver's error is in proportion to the noise level, so it goes down `levels` in a few
    long strides, and ends on the last.
    """
    guided = moments(GaussianPrior(gaussian), measurement)
    for level in reversed(levels[::-LEVELS_A_SOLVE]):
        x = guided(x, level)
    return x
