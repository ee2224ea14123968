"""Count a prior's passes."""

from torch import Tensor

from svct_tools.priors.prior import Prior, with_denoiser


class Meter:
    """`passes` counts each image that goes through a watched denoiser, forward or back."""

    def __init__(self) -> None:
        self.passes = 0

    def watching(self, prior: Prior) -> Prior:
        def counted(x: Tensor, sigma: float) -> Tensor:
            denoised = prior.denoise(x, sigma)
            self._count(denoised)
            if denoised.requires_grad:
                denoised.register_hook(self._count)
            return denoised

        return with_denoiser(prior, counted)

    def _count(self, images: Tensor) -> None:
        self.passes += len(images)
