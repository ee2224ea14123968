"""Independent random streams from one seed."""

import hashlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np

# Inputs that differ by about one part in 10,000 are told apart.
PROJECTIONS, RESOLUTION = 16, 1e-3
MAX_VALUES = 2**16


def derive_seed(*labels: int | str) -> int:
    """A 63-bit seed that depends on every label, such as (seed, "project", item)."""
    digest = hashlib.blake2b(repr(labels).encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 1


def stream_of(values: "np.ndarray") -> int:
    """A number that tells one input from another, so that each gets its own random numbers.

    It is the same in any units. A hash of the bytes would not be, so this hashes a few random
    projections of the standardised values, rounded far more coarsely than float32 is.
    """
    import numpy as np

    some = np.ravel(values)[:: -(-np.size(values) // MAX_VALUES)].astype(float)
    some = np.where(np.isfinite(some), some, 0)
    some -= some.mean()
    projections = np.random.default_rng(0).standard_normal((PROJECTIONS, len(some))) @ some
    return derive_seed(*map(round, projections / (RESOLUTION * np.linalg.norm(some) or 1)))
