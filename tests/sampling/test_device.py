"""What would make the host wait for a GPU can be seen on a CPU, in the operations that run."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from svct_tools import Geometry, Measurement, Projector, load_prior, sample_posterior

WAITING = {"_local_scalar_dense", "nonzero", "_linalg_check_errors", "bincount", "equal"}


class Waits(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.seen = []

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        if operation.overloadpacket.__name__ in WAITING:
            self.seen.append(operation)
        return operation(*arguments, **(options or {}))


def test_reading_a_value_is_seen():
    with Waits() as waits:
        float(torch.ones(2).sum())
    assert len(waits.seen) == 1


@pytest.mark.parametrize("method", ["moments", "dps", "mcg"])
def test_a_step_never_reads_a_value_back(method):
    prior, A = load_prior("ct"), Projector(Geometry.even(128, 3))
    measurement = Measurement(A, A(torch.full((1, 128, 128), 0.3)), 0.5)
    counts = []
    for steps in (2, 2, 3):  # The first run fills the caches, and each checks its result.
        with Waits() as waits:
            sample_posterior(prior, measurement, method, steps=steps)
        counts.append(len(waits.seen))
    assert counts[1] == counts[2]
