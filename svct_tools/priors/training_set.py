"""Training images, split by patient and drawn with about equal weight for each."""

from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from svct_tools.priors.augment import deform, turn

# Neighbouring slices are near copies: a patient's weight stops growing at this many.
SLICES_THAT_COUNT = 64
HELD_OUT_SHARE = 1 / 8


class Images(Protocol):
    """An array (N, H, W), or a file that can stand in for one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: np.ndarray, /) -> np.ndarray: ...


@dataclass(frozen=True)
class TrainingSet:
    """The rows `members` of `images`.

    `groups` (N,) numbers the patients. `rotation` is None for no augmentation, and `rigid` keeps
    it to flips and turns.
    """

    images: Images
    groups: np.ndarray
    members: np.ndarray
    rotation: float | None
    rigid: bool = False

    @classmethod
    def of(
        cls,
        images: Images,
        groups: np.ndarray | None,
        rotation: float | None,
        rigid: bool = False,
    ) -> "TrainingSet":
        """Without two or more patients, eight runs of neighbouring images stand in for them."""
        members = np.arange(images.shape[0])
        if groups is None or len(np.unique(groups)) < 2:
            groups = members * 8 // len(members)
        return cls(images, groups, members, rotation, rigid)

    @property
    def patients(self) -> np.ndarray:
        return np.unique(self.groups[self.members])

    def split(self, share: float = HELD_OUT_SHARE) -> tuple["TrainingSet", "TrainingSet"]:
        """The rest, and `share` of the patients, spread evenly over their numbers."""
        patients = self.patients
        count = max(1, round(share * len(patients)))
        chosen = patients[((np.arange(count) + 0.5) * len(patients) / count).astype(int)]
        held = np.isin(self.groups[self.members], chosen)
        return replace(self, members=self.members[~held]), replace(self, members=self.members[held])

    def draw(self, count: int, generator: torch.Generator) -> Tensor:
        groups = self.groups[self.members]
        slices = np.bincount(groups)[groups]
        weights = torch.from_numpy(np.minimum(slices, SLICES_THAT_COUNT) / slices)
        picks = torch.multinomial(weights, count, replacement=True, generator=generator)
        images = torch.from_numpy(self.images[self.members[picks.numpy()]])
        if self.rotation is None:
            return images
        return (turn if self.rigid else deform)(images, self.rotation, generator)
