"""Decide whether the slices of a stack are sampled as one volume."""

from typing import Any

import numpy as np

from svct_tools.console import say, warn
from svct_tools.data.priors import PriorFile
from svct_tools.data.sinograms import Sinograms
from svct_tools.errors import SvctError
from svct_tools.jobs.reconstruct.request import Request
from svct_tools.sampling.anisotropy import find_likeness
from svct_tools.sampling.volume import Likeness


def decide_volume(
    sinograms: Sinograms, request: Request, prior: PriorFile | None
) -> tuple[Likeness | None, dict[str, Any]]:
    """How alike they are, and attributes that tell `svct measure` if error bars span slices."""
    if prior is None or sinograms.rows < 2 or request.volume is False:
        return None, {}
    (anisotropy, constant), settings = _likeness(sinograms), request.settings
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
    say(
        f"Volume: slices are sampled as one object, with an anisotropy of {anisotropy:g} and "
        f"{constant:.0%} in common (--no-volume)"
    )
    return Likeness(anisotropy, constant), {"volume": {"stretch": anisotropy, "steady": constant}}


def _likeness(sinograms: Sinograms) -> tuple[float | None, float]:
    if sinograms.frames and (kept := sinograms.prepared.likeness):
        return kept.anisotropy, kept.constant
    frame = sinograms.frame(len(sinograms.frames) // 2)
    positions = np.array(frame.row_positions, float)
    return find_likeness(lambda row: frame.read([row])[0], positions, frame.acquisition)
