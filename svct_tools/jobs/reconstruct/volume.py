"""Decide whether the slices of a stack are sampled as one volume."""

from typing import Any

import numpy as np

from svct_tools.console import say, warn
from svct_tools.data.priors import PriorFile
from svct_tools.data.sinograms import Sinograms
from svct_tools.errors import SvctError
from svct_tools.jobs.reconstruct.request import Request
from svct_tools.sampling.anisotropy import find_anisotropy, find_constant_fraction
from svct_tools.sampling.volume import Likeness


def decide_volume(
    sinograms: Sinograms, request: Request, prior: PriorFile | None
) -> tuple[Likeness | None, dict[str, Any]]:
    """How alike they are, and attributes that tell `svct measure` if error bars span slices."""
    if prior is None or len(sinograms.array) < 2 or request.volume is False:
        return None, {}
    white = (sinograms.sigma_y or 0.0) * (1 - sinograms.acquisition.smooth_share) ** 0.5
    stack = (lambda row: sinograms.read([row])[0]), np.array(sinograms.row_positions, float), white
    anisotropy, settings = find_anisotropy(*stack), request.settings
    if anisotropy is None:
        unrelated = "neighbouring sinograms are not alike, so each is sampled on its own"
        if request.volume:
            warn(f"{unrelated}. --volume needs one object's slices, in order and close together.")
        elif sinograms.measured:
            say(f"Volume: {unrelated}")
        return None, {"unrelated": True}
    # Noise can be correlated between slices, but a choice among alternatives cannot.
    if settings.copies > 1 or (
        settings.declared.needs_closed_form and prior.card["arch"] == "mixture"
    ):
        reason = f"{settings.name} picks a particle or a component for each slice on its own"
        if request.volume:
            raise SvctError(f"{reason}, so it cannot sample a volume. Leave out --method.")
        say(f"Volume: {reason}, so `svct measure` will give no error bars across slices")
        return None, {}
    constant = find_constant_fraction(*stack, anisotropy) if sinograms.acquisition.separable else 0
    say(
        f"Volume: slices are sampled as one object, with an anisotropy of {anisotropy:g} and "
        f"{constant:.0%} in common (--no-volume)"
    )
    return Likeness(anisotropy, constant), {"volume": {"stretch": anisotropy, "steady": constant}}
