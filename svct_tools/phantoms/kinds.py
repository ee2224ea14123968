"""Each kind of phantom: (generator, size) to one float32 (size, size) image in [0, 1]."""

from collections.abc import Callable

import numpy as np

from svct_tools.phantoms.assorted import random_assorted
from svct_tools.phantoms.discs import random_disc
from svct_tools.phantoms.ellipses import random_ellipses, shepp_logan
from svct_tools.phantoms.jet import jet_slice, random_jet
from svct_tools.phantoms.objects import random_objects

KINDS: dict[str, Callable[[np.random.Generator, int], np.ndarray]] = {
    "shepp-logan": lambda _, size: shepp_logan(size),
    "ellipses": random_ellipses,
    "objects": random_objects,
    "assorted": random_assorted,
    "jet": random_jet,
    "discs": random_disc,
}
# Those that can be one object: (seed, size, index, count) to that one of its slices.
VOLUMES: dict[str, Callable[[int, int, int, int], np.ndarray]] = {"jet": jet_slice}
