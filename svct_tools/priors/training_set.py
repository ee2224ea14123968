"""Training images, split by patient and drawn so that a long scan does not drown the others."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from svct_tools.priors.augment import Augmentation
from svct_tools.transfer import upload

# Neighbouring slices are near copies. A patient weighs the root of their slices, up to this many.
SLICES_THAT_COUNT = 64
HELD_OUT_SHARE, MAX_HELD_OUT = 1 / 8, 16
NOISE_MARGIN = 3  # An image teaches the noise levels that are this many times its own noise.
MIN_CLEAN_SHARE = 3 / 4  # The cleaner images teach every level, however noisy they are.
CPU = torch.device("cpu")


class Images(Protocol):
    """An array (N, H, W), or a file that can stand in for one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: np.ndarray, /) -> np.ndarray: ...


@dataclass(frozen=True)
class TrainingSet:
    """The rows `members` of `images`, from the cleanest to the noisiest.

    `groups` (N,) numbers the patients, and `noise` (N,) is each image's own white noise.
    """

    images: Images
    groups: np.ndarray
    noise: np.ndarray
    members: np.ndarray
    augmentation: Augmentation | None

    @classmethod
    def of(
        cls,
        images: Images,
        groups: np.ndarray | None,
        augmentation: Augmentation | None,
        noisy: bool = False,
    ) -> "TrainingSet":
        """Without two or more patients, eight runs of neighbouring images stand in for them."""
        rows = np.arange(images.shape[0])
        if groups is None or len(np.unique(groups)) < 2:
            groups = rows * 8 // len(rows)
        noise = np.array([white_noise(images[row][0]) if noisy else 0 for row in rows[:, None]])
        return cls(images, groups, noise, noise.argsort(kind="stable"), augmentation)

    @property
    def patients(self) -> np.ndarray:
        return np.unique(self.groups[self.members])

    def split(self, count: int | None = None) -> tuple["TrainingSet", "TrainingSet"]:
        """The rest, and `count` patients who are spread evenly over their numbers."""
        patients = self.patients
        count = count or int(np.clip(round(HELD_OUT_SHARE * len(patients)), 1, MAX_HELD_OUT))
        chosen = patients[((np.arange(count) + 0.5) * len(patients) / count).astype(int)]
        held = np.isin(self.groups[self.members], chosen)
        return replace(self, members=self.members[~held]), replace(self, members=self.members[held])

    def draw(
        self,
        sigmas: np.ndarray,
        generator: torch.Generator,
        share: slice = slice(None),
        device: torch.device = CPU,
    ) -> Tensor:
        """An augmented image for each noise level of a batch.

        Only the `share` of them is read and augmented, and it is the same whoever draws the rest.
        """
        weights, noise = self._cumulative_weights, self.noise[self.members]
        clean = max(1, int(MIN_CLEAN_SHARE * len(noise)))
        tolerated = np.maximum(sigmas / NOISE_MARGIN, noise[clean - 1])
        eligible = np.searchsorted(noise, tolerated, "right")
        quantiles = torch.rand(len(sigmas), generator=generator, dtype=torch.float64).numpy()
        rows = self.members[np.searchsorted(weights, quantiles * weights[eligible - 1])]
        images = upload(torch.from_numpy(self.images[rows[share]]), device, torch.float32)
        if self.augmentation is None:
            return images
        dice = self.augmentation.dice(torch.from_numpy(sigmas), generator)[share]
        return self.augmentation.apply(images, upload(dice, device, torch.float32))

    @cached_property
    def _cumulative_weights(self) -> np.ndarray:
        groups = self.groups[self.members]
        slices = np.bincount(groups)[groups]
        return np.cumsum(np.sqrt(np.minimum(slices, SLICES_THAT_COUNT)) / slices)


def white_noise(image: np.ndarray) -> float:
    """The deviation of an image's noise, from the finest detail in its flatter parts."""
    detail = np.diff(np.diff(image, 2, axis=0), 2, axis=1) / 6
    side = min(8, len(detail))
    count = len(detail) // side
    blocks = detail[: count * side, : count * side].reshape(count, side, count, side)
    return float(np.sqrt(np.quantile(np.square(blocks).mean((1, 3)), 0.25)))
