"""Decide whether the slices of a stack are sampled as one volume."""

from typing import Any, NamedTuple

import numpy as np

from svct_tools.console import say, warn
from svct_tools.data.sinograms import Sinograms
from svct_tools.sampling.anisotropy import find_anisotropy, find_constant_fraction
from svct_tools.sampling.volume import Volume


class Decision(NamedTuple):
    """`attributes` tell `svct measure` whether error bars hold across the result's slices."""

    volume: Volume | None
    attributes: dict[str, Any]


def decide_volume(sinograms: Sinograms, wanted: bool | None, obstacle: str | None) -> Decision:
    """`wanted` is the user's `--volume`, and `obstacle` says why the method cannot sample one."""
    if len(sinograms.array) < 2 or wanted is False:
        return Decision(None, {})
    white = (sinograms.sigma_y or 0.0) * (1 - sinograms.acquisition.smooth_share) ** 0.5
    stack = (lambda row: sinograms.read([row])[0]), np.array(sinograms.row_positions, float), white
    anisotropy = find_anisotropy(*stack)
    if anisotropy is None:
        unrelated = "neighbouring sinograms are not alike, so each is sampled on its own"
        if wanted:
            warn(f"{unrelated}. --volume needs one object's slices, in order and close together.")
        elif sinograms.measured:
            say(f"Volume: {unrelated}")
        return Decision(None, {"unrelated": True})
    if obstacle:
        say(f"Volume: {obstacle}, so `svct measure` will give no error bars across slices")
        return Decision(None, {})
    constant = 0.0 if sinograms.acquisition.coupled else find_constant_fraction(*stack, anisotropy)
    say(
        f"Volume: slices are sampled as one object, with an anisotropy of {anisotropy:g} and "
        f"{constant:.0%} in common (--no-volume)"
    )
    stored = {"stretch": anisotropy, "steady": constant}
    return Decision(Volume(anisotropy, constant), {"volume": stored})
