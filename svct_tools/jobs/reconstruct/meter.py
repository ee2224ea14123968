"""Count a prior's passes."""

from torch import Tensor

from svct_tools.priors.prior import Prior


class Meter:
    """From now on, `passes` counts each image that goes through the denoiser, forward or back."""

    def __init__(self, prior: Prior | None) -> None:
        self.passes = 0
        if prior is not None:
            self._denoise = prior.denoise
            prior.denoise = self._counted  # type: ignore[method-assign]

    def _counted(self, x: Tensor, sigma: float) -> Tensor:
        denoised = self._denoise(x, sigma)
        self._count(denoised)
        if denoised.requires_grad:
            denoised.register_hook(self._count)
        return denoised

    def _count(self, images: Tensor) -> None:
        self.passes += len(images)
