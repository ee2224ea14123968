"""Where a job runs, and how many images it takes at a time."""

import ctypes
import os
import platform
import warnings
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from svct_tools.console import say, warn
from svct_tools.errors import SvctError
from svct_tools.jobs.memory import free_bytes
from svct_tools.priors.adapters.source import first_line

if TYPE_CHECKING:
    import torch

    from svct_tools.priors.prior import Prior

# Batches of more pixels than these are no faster.
CPU_BATCH_PIXELS, GPU_BATCH_PIXELS, MAX_BATCH = 16 * 128**2, 64 * 128**2, 256
# The compiled projector takes this many images in the time of one.
LANES, MAX_LANE_PIXELS = 8, 1_500_000
SOLVER_BYTES_PER_PIXEL = 4 * 30  # A sampler holds some 30 copies of each image.
MEMORY_FRACTION = 0.5  # A default batch leaves the rest to other programs, and to fragmentation.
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

        name = self.device_name or os.environ.get("SVCT_DEVICE") or _default_device()
        if name == "cuda":
            name += f":{os.environ.get('LOCAL_RANK', 0)}"
        try:
            # Samplers need float64, which not every device has.
            device = torch.zeros(1, dtype=torch.float64, device=name).device
        except (RuntimeError, AssertionError, TypeError, ImportError) as error:
            reason = first_line(error).split(". ")[0]
            raise SvctError(f"Cannot use --device {name}: {reason}. Try --device cpu.") from None
        if device.type == "cuda":
            torch.cuda.set_device(device)  # Or every rank would also open the first GPU.
        return device

    def description(self) -> str:
        """The device in words, such as "cuda:0 (NVIDIA A100)" or "cpu (8 threads)"."""
        import torch

        device, threads = self.device(), torch.get_num_threads()
        if device.type == "cuda":
            return f"{device} ({torch.cuda.get_device_name(device)})"
        return f"{device} ({threads} thread{'s' * (threads > 1)})"

    def batch(self, size: int) -> int:
        """How many images of this side to take together, where memory is no concern."""
        pixels = CPU_BATCH_PIXELS if self.device().type == "cpu" else GPU_BATCH_PIXELS
        lanes = min(LANES, MAX_LANE_PIXELS // size**2)
        return self.batch_size or min(MAX_BATCH, max(1, lanes, pixels // size**2))

    def batched(
        self, prior: "Prior", size: int, together: int = 1, backward: bool = True
    ) -> tuple["Prior", int]:
        """A prior that denoises any number of images within the free memory, and its batch size.

        `together` is how many images one problem holds at once: a slab's slices, or particles.
        A `--batch-size` is obeyed even where it is not expected to fit.
        """
        from svct_tools.priors.prior import WrappedPrior
        from svct_tools.sampling.batching import in_batches, measure_pass

        memory, solver = measure_pass(prior, size), SOLVER_BYTES_PER_PIXEL * size**2
        per_image = solver + memory.transient + (memory.kept if backward else 0)
        held = solver * (together - 1)
        if self.batch_size is None:
            self.require(
                held + per_image,
                f"Sampling at {size} x {size} with this prior",
                "Free some, or use another --device or a smaller prior.",
            )
        budget = int(MEMORY_FRACTION * (free_bytes(self.device()) - held))
        capacity = max(self.batch_size or 1, budget // per_image)
        batch = min(self.batch(size), capacity)
        say(f"Device: {self.description()}, in batches of {batch}")
        return WrappedPrior(prior, in_batches(prior.denoise, batch, capacity)), batch

    def require(self, needed_bytes: int, what: str, remedy: str) -> None:
        """Refuse work that would not fit in the device's free memory."""
        device = self.device()
        if needed_bytes > (free := free_bytes(device)):
            raise SvctError(
                f"{what} needs {needed_bytes / 1e9:,.1f} GB of memory, and {device} has "
                f"{free / 1e9:,.1f} GB free. {remedy}"
            )


@cache
def _default_device() -> str:
    """A GPU if torch can use one. If it sees one that it cannot use, the user is told why."""
    import torch

    with warnings.catch_warnings(record=True) as complaints:
        warnings.simplefilter("always")
        if torch.cuda.is_available():
            return "cuda"
        if complaints or torch.cuda.device_count():
            reason = first_line(complaints[0].message) if complaints else "CUDA does not start"
            warn(f"running on the CPU, since torch cannot use the GPU. {reason}.")
    return "cpu"
