"""Total-variation reconstruction, as a method."""

from typing import TYPE_CHECKING

from svct_tools.methods.declaration import Method, Option, Tuning

if TYPE_CHECKING:
    from torch import Tensor

    from svct_tools import Measurement


def tv(measurement: "Measurement", weight: float | None = None) -> "Tensor":
    from svct_tools.physics.tv import tv

    return tv(measurement.operator, measurement.y, measurement.deviation, weight)


def _usual_weight(measurement: "Measurement") -> float:
    from svct_tools.physics.tv import default_weight

    usual = default_weight(measurement.operator, measurement.y, measurement.deviation)
    return float(usual.median())


METHOD = Method(
    tv,
    "total variation: one image, and no prior",
    "classical",
    sampler=None,
    # The weight is in the data's units, whatever those are.
    options={"weight": Option(float, "The smoothing. By default it suits the noise.", most=1e30)},
    tuning=Tuning(aim="psnr", start=_usual_weight),
    solves_slabs=True,
)
