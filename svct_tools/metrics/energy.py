"""The energy distance between two sets of samples of one posterior (Székely and Rizzo, 2013)."""

import torch
from torch import Tensor


def energy_distance(samples: Tensor, exact: Tensor) -> float | None:
    """2 E‖x − z‖ − E‖x − x′‖ − E‖z − z′‖, for (K, H, W) and (L, H, W), where ‖·‖ is the RMS.

    It is zero only if x and z have one distribution. Methods on the same input share random
    numbers, so x and z of the same number are not independent. Leaving those pairs out keeps the
    estimate unbiased. Samples with a NaN are left out too, and fewer than two give None.
    """

    def mean_distance(first: Tensor, second: Tensor) -> Tensor:
        distances = torch.cdist(first, second, compute_mode="donot_use_mm_for_euclid_dist")
        distances.diagonal().fill_(torch.nan)
        return distances.nanmean()

    x, z = samples.flatten(1).double(), exact.flatten(1).double()
    value = 2 * mean_distance(x, z) - mean_distance(x, x) - mean_distance(z, z)
    return None if value.isnan() else value.item() / x.shape[1] ** 0.5
