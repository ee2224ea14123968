"""The paper's noise rule (its Eq. 8): σ_y = mean over images of (max − min of H₁₈₀ x) / 100."""

from torch import Tensor

from svct_tools.physics.projector import Operator

REFERENCE_VIEWS = 180
NOISE_FRACTION = 0.01


def sinogram_ranges(A180: Operator, images: Tensor) -> Tensor:
    """Max minus min of each image's sinogram: (n, size, size) -> (n,).

    With `A180` on `Geometry.even(size, REFERENCE_VIEWS)`, σ_y is NOISE_FRACTION times their mean.
    """
    sinograms = A180(images).flatten(-2)
    return sinograms.amax(-1) - sinograms.amin(-1)
