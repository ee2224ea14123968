"""How a guidance term G, an estimate of ∇ log p(y | x), enters a step.

The paper's Eq. 5 adds G to the score, but it does not say how its sampler steps, and the authors
of its three methods add G to x after the step. So there are three readings:

    literal    D + σ² G, which is Eq. 5. The step then moves x by c σ² G, with c = 0.21.
    authors    the step of the method's own paper
    bounded    a step that cannot outgrow what it corrects, however high the noise
"""

import math
from typing import TYPE_CHECKING

from svct_tools.methods.declaration import Option, Tuning

if TYPE_CHECKING:
    from torch import Tensor

    from svct_tools.sampling.samplers import Step

RULES = ("literal", "authors", "bounded")

WEIGHT = Option(float, "The strength of the guidance, under the rule in force.", 1.0)
TUNING = Tuning(scales_with_step=lambda options: options["rule"] == "literal")


def rule_option(default: str) -> Option:
    return Option(str, "How the guidance enters a step.", default, RULES)


def rho(sigma: float) -> float:
    """σ, but no more than 1."""
    return sigma / math.sqrt(1 + sigma**2)


def stepped(rule: str, denoised: "Tensor", pull: "Tensor", sigma: float) -> "Step":
    """For `pull` = σ² G, with G of a set length: x gains G after the step, or ρ G if bounded."""
    from svct_tools.sampling.samplers import Step

    if rule == "literal":
        return Step(denoised + pull)
    length = (rho(sigma) if rule == "bounded" else 1) / sigma**2
    return Step(denoised, lambda x: x.add(pull, alpha=length))
