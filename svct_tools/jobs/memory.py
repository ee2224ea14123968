"""How much more memory this process can take."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch

PROC, CGROUPS = Path("/proc"), Path("/sys/fs/cgroup")
# By controller: the file with a group's limit, and the line of memory.stat with what it cannot
# give back. Version 2 of cgroups names no controller.
CGROUP_FIELDS = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}


def free_bytes(device: "torch.device") -> int:
    import torch

    if device.type == "cuda":
        cached = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + cached
    installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")  # All that macOS tells.
    return max(0, min(_linux_limits(), default=installed))


def _linux_limits() -> Iterator[int]:
    """What is left of the machine, of `ulimit -v`, and of what Slurm or a container allows."""
    if available := _number(PROC / "meminfo", "MemAvailable:"):
        yield 1024 * available
    if address_space := _number(PROC / "self/limits", "Max address space"):
        yield address_space - 1024 * _number(PROC / "self/status", "VmSize:")
    for controller, group in re.findall(r"(?m)^\d+:(memory|):/(.*)$", _text(PROC / "self/cgroup")):
        limit_file, in_use = CGROUP_FIELDS[controller]
        for name in (Path(group), *Path(group).parents):
            folder = CGROUPS / controller / name
            if limit := _number(folder / limit_file, ""):
                yield limit - _number(folder / "memory.stat", in_use)


def _number(path: Path, label: str) -> int:
    """The number after `label` at the start of a line, or 0 if the file has none."""
    found = re.search(rf"(?m)^{label}\s*(\d+)", _text(path))
    return int(found[1]) if found else 0


def _text(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
