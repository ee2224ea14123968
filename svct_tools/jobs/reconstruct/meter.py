"""Count network evaluations."""

from torch import Tensor

from svct_tools.priors.prior import Prior, WrappedPrior


class Meter:
    """`evaluations` counts each image that goes through a watched denoiser, forward or back."""

    def __init__(self) -> None:
        self.evaluations = 0

    def watching(self, prior: Prior) -> Prior:
        def counted(x: Tensor, sigma: float) -> Tensor:
            denoised = prior.denoise(x, sigma)
            self._count(denoised)
            if denoised.requires_grad:
                denoised.register_hook(self._count)
            return denoised

        return WrappedPrior(prior, counted)

    def _count(self, images: Tensor) -> None:
        self.evaluations += len(images)
