"""Where outputs go when the user names no place."""

import os
from pathlib import Path


def work_folder() -> Path:
    return Path(os.environ.get("SVCT_WORK") or "svct-work")
