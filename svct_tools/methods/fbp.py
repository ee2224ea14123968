"""Filtered back-projection, as a method."""

from typing import TYPE_CHECKING

from svct_tools.methods.declaration import Method

if TYPE_CHECKING:
    from torch import Tensor

    from svct_tools import Measurement


def fbp(measurement: "Measurement") -> "Tensor":
    from svct_tools.physics.truncation import extended

    A, y = extended(measurement.operator, measurement.y)
    return A.inverse(y)


METHOD = Method(
    fbp,
    "filtered back-projection: one image, and no prior",
    "classical",
    sampler=None,
    needs_exact_adjoint=False,
    fits_data=False,
    solves_slabs=True,
)
