"""Frames whose posterior is known: the views show one part exactly, and nothing of the other."""

import numpy as np
import pytest

from svct_tools.metrics.fluctuation import rms_samples

FRAMES, SIDE = 200, 12


def sampled(shown, changing, steady, drawn=2):
    """The arguments are standard deviations. Returns the samples of the frames and of the RMS."""
    rng = np.random.default_rng(0)
    unseen = np.hypot(changing, steady) * rng.normal(size=(FRAMES, 1, drawn, SIDE, SIDE))
    frames = 5 + shown * rng.normal(size=(FRAMES, 1, 1, SIDE, SIDE)) + unseen
    return frames, rms_samples(frames, 5 + steady * rng.normal(size=(1, 32, SIDE, SIDE)), rng)


@pytest.mark.parametrize("drawn", [2, 5])
def test_what_the_views_miss_of_the_steady_part_is_no_fluctuation(drawn):
    frames, rms = sampled(shown=1, changing=0, steady=1, drawn=drawn)
    assert np.square(rms).mean() == pytest.approx(1, abs=0.08)
    assert frames[:, :, 0].std(0).mean() > 1.3


def test_what_they_miss_of_the_changing_part_counts_but_is_in_doubt():
    frames, rms = sampled(shown=1, changing=1, steady=0, drawn=8)
    assert np.square(rms).mean() == pytest.approx(2, rel=0.04)
    assert frames.mean(2).var(0).mean() < 1.2
    assert np.square(rms).std(1).mean() == pytest.approx(1, abs=0.15)


def test_one_image_of_each_frame_gives_the_plain_deviation():
    frames = np.random.default_rng(0).normal(size=(7, 2, 1, 4, 4))
    rms = rms_samples(frames, frames.mean(0), np.random.default_rng(0))
    np.testing.assert_allclose(rms, frames.std(0), rtol=1e-5)
