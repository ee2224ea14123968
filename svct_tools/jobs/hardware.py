"""Where a job runs, and how many images it takes at a time."""

import ctypes
import os
import platform
from dataclasses import dataclass
from typing import TYPE_CHECKING

from svct_tools.errors import SvctError

if TYPE_CHECKING:
    import torch

BATCH_PIXELS = {"cpu": 16 * 128**2, "other": 64 * 128**2}
# The compiled projector takes this many images in the time of one, at 1 KB a pixel in a network.
LANES, MOST_LANE_PIXELS = 8, 1_500_000
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def keep_freed_memory() -> None:
    """glibc gives a network's activations back after each pass, which slows the next by a tenth."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 2**25)
        mallopt(M_TRIM_THRESHOLD, 2**29)


@dataclass(frozen=True)
class Hardware:
    """The user's `--device` and `--batch-size`. Neither is part of a recipe."""

    device_name: str | None = None
    batch_size: int | None = None

    def device(self) -> "torch.device":
        import torch

        name = self.device_name or ("cuda" if torch.cuda.is_available() else "cpu")
        if name == "cuda":
            name += f":{os.environ.get('LOCAL_RANK', 0)}"
        try:
            # Samplers need float64, which not every device has.
            device = torch.zeros(1, dtype=torch.float64, device=name).device
        except (RuntimeError, AssertionError, TypeError, ImportError) as error:
            reason = str(error).splitlines()[0].split(". ")[0]
            raise SvctError(f"Cannot use --device {name}: {reason}. Try --device cpu.") from None
        if device.type == "cuda":
            torch.cuda.set_device(device)  # Or every rank would also open the first GPU.
        return device

    def batch(self, size: int) -> int:
        """How many images of this side go through a network together."""
        pixels = BATCH_PIXELS["cpu" if self.device().type == "cpu" else "other"]
        together = min(LANES, MOST_LANE_PIXELS // size**2)
        return self.batch_size or min(256, max(1, together, pixels // size**2))
