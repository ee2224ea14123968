"""The paper's projector, torch-radon, as an optional CUDA back end."""

from collections.abc import Callable

import torch
from torch import Tensor

from svct_tools.errors import SvctError
from svct_tools.physics.geometry import Geometry
from svct_tools.physics.linear import check_shape
from svct_tools.physics.operator import Operator
from svct_tools.physics.projector import Projector

NEEDS = (
    "svct installed inside a conda environment that has version 2 of it, and tkinter "
    "(`conda install -c conda-forge 'carterbox-torch-radon>=2' torchvision tk`)"
)


class TorchRadonProjector(Operator):
    """`A(x)` and `A.T(y)` in float32, as `Projector` has them. `A.T` is only nearly the adjoint.

    The library's ray for detector offset s passes through (s cos θ, −s sin θ), with x along the
    columns and y along the rows. That is `Geometry`'s convention, so nothing is flipped.
    """

    def __init__(self, geometry: Geometry, device: str | torch.device = "cuda") -> None:
        self.geometry = geometry
        self.device, self.dtype = torch.device(device), torch.float32
        if geometry != Geometry.of(geometry.size, geometry.angles, geometry.detectors):
            raise SvctError(
                "torch-radon needs a parallel beam and a centred axis. Leave out --backend."
            )
        if self.device.type != "cuda" or not torch.cuda.is_available():
            raise SvctError(
                f"torch-radon needs a CUDA GPU (--device cuda) and {NEEDS}.\n"
                "Leave out --backend to use the built-in projector."
            )
        try:
            from torch_radon import ParallelBeam
            from torch_radon.volumes import Volume2D
        except ImportError as error:
            raise SvctError(
                f"torch-radon cannot be imported ({error}). It needs {NEEDS}.\n"
                "Leave out --backend to use the built-in projector."
            ) from error
        volume = Volume2D()
        volume.set_size(geometry.size, geometry.size)
        # Never a tuple: the library reads three angles in one as (start, end, count).
        self._angles = torch.tensor(geometry.angles, dtype=torch.float32, device=self.device)
        self._radon = ParallelBeam(det_count=geometry.detectors, angles=self._angles, volume=volume)
        self._image = (geometry.size, geometry.size)
        self._sinogram = (geometry.views, geometry.detectors)

    def __call__(self, x: Tensor) -> Tensor:
        """(..., size, size) -> (..., views, detectors)."""
        check_shape(x, self._image, "images")
        return self._apply(self._radon.forward, x, self._sinogram)

    def T(self, y: Tensor) -> Tensor:
        """(..., views, detectors) -> (..., size, size)."""
        check_shape(y, self._sinogram, "sinograms")
        return self._apply(self._radon.backward, y, self._image)

    def like(self, geometry: Geometry, device: torch.device, dtype: torch.dtype) -> Operator:
        return Projector(geometry, device, dtype)

    def _apply(self, kernel: Callable[..., Tensor], data: Tensor, shape: tuple[int, int]) -> Tensor:
        batch = data.float().reshape(-1, 1, *data.shape[-2:]).contiguous()
        return kernel(batch, angles=self._angles).reshape(*data.shape[:-2], *shape)
