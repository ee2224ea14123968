"""Moved to `Sinograms.too_thin`."""

from svct_tools.data.sinograms import TOO_THIN as TOO_THIN
from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.blocks import predicting


def too_thin(acquisition: Acquisition) -> bool:
    return not any(predicting(acquisition, 1, 1))
