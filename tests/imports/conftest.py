import numpy as np
import pytest
import torch


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def greys(tmp_path_factory):
    """Four images of 8 x 8."""
    path = tmp_path_factory.mktemp("greys") / "greys.npy"
    np.save(path, np.random.default_rng(0).random((4, 8, 8), np.float32))
    return path


@pytest.fixture
def imported(greys):
    """The job without the command line, whose set-up takes longer than a tiny import does."""
    from svct_tools.jobs.hardware import Hardware
    from svct_tools.jobs.import_prior import Importing, import_prior
    from svct_tools.store.output import Output

    def run(source, images=greys, adapter=None, size=None, value_range=None):
        importing = Importing(adapter, size, value_range, rank=0, draws=16, seed=0)
        return import_prior(str(source), images, importing, Hardware("cpu"), Output())

    return run
