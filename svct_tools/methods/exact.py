"""The true posterior, where it has a closed form."""

from __future__ import annotations

from typing import TYPE_CHECKING

from svct_tools.errors import SvctError
from svct_tools.methods.declaration import Method

if TYPE_CHECKING:
    from torch import Tensor

    from svct_tools import Measurement, Run
    from svct_tools.priors.mixture import MixturePrior


def exact(prior: MixturePrior, measurement: Measurement, run: Run) -> Tensor:
    """Sinograms with even noise share one posterior, and each of the others has its own."""
    import torch

    from svct_tools.sampling.exact import Posterior, cached_posterior

    if not measurement.sigma_y:
        raise SvctError("The exact posterior needs a noise level above zero.")
    A = measurement.operator.detached(torch.float64)
    model = (prior, A, measurement.sigma_y, measurement.smooth_share)
    if measurement.relative_noise is None:
        return cached_posterior(*model).draw(measurement.y, run.noise)
    rows = zip(measurement.y, measurement.relative_noise, run.noise.split(), strict=True)
    return torch.cat([Posterior(*model, n).draw(y[None], z) for y, n, z in rows])


METHOD = Method(
    exact,
    "the true posterior, for a gaussian or mixture prior",
    "sampler",
    sampler=None,
    needs_closed_form=True,
    needs_gradient=False,
)
