import pytest
import torch

from svct_tools.metrics.estimate import mean_estimate
from svct_tools.metrics.paired import paired_differences
from svct_tools.metrics.scores import Score, summarise

VALUES = torch.randn(6, generator=torch.Generator().manual_seed(0), dtype=torch.double)


def scores(copies, gain=1.0):
    """Six patients, whose slices are all alike."""
    values = list(enumerate((gain * VALUES).tolist()))
    return [Score([False], psnr=value, patient=patient) for patient, value in copies * values]


def test_copies_of_a_patients_slice_do_not_shrink_the_error_bars():
    se = mean_estimate(VALUES).se
    assert summarise(scores(9))["psnr_se"] == pytest.approx(se)
    (once,), (often,) = (paired_differences(scores(n), scores(n, 2.0)) for n in (1, 9))
    assert (often["low"], often["high"]) == pytest.approx((once["low"], once["high"]))


def test_the_slices_of_one_patient_are_the_units():
    assert mean_estimate(VALUES, [3] * 6) == mean_estimate(VALUES)
