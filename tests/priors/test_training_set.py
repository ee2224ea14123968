import numpy as np
import pytest
import torch

from svct_tools.priors.augment import Augmentation
from svct_tools.priors.training_set import TrainingSet, white_noise


def labelled(counts):
    """Images whose value is their patient's number."""
    groups = np.repeat(np.arange(len(counts)), counts)
    return TrainingSet.of(
        np.ones((1, 4, 4), "f4") * groups[:, None, None].astype("f4"), groups, None
    )


def seeded():
    return torch.Generator().manual_seed(0)


def augmented(image, augmentation, sigma=10.0):
    dice = augmentation.dice(torch.full((200,), sigma), seeded())
    return augmentation.apply(image.expand(200, -1, -1), dice)


@pytest.mark.parametrize(("counts", "share"), [([2000, 70], 1 / 2), ([49, 1], 1 / 8)])
def test_a_patient_weighs_the_root_of_their_slices_up_to_a_limit(counts, share):
    drawn = labelled(counts).draw(np.ones(2000), seeded())
    assert drawn.mean() == pytest.approx(share, abs=4 * (share * (1 - share) / 2000) ** 0.5)


def test_a_process_reads_only_its_share_and_gets_what_one_alone_would():
    class Counted:
        shape, values, rows = (20, 16, 16), np.random.default_rng(0).random((20, 16, 16), "f4"), 0

        def __getitem__(self, rows):
            self.rows += len(rows)
            return self.values[rows]

    images = TrainingSet.of(Counted(), None, Augmentation(10, gain=2))
    share = images.draw(np.ones(8), seeded(), slice(1, None, 4))
    assert images.images.rows == 2
    torch.testing.assert_close(share, images.draw(np.ones(8), seeded())[1::4])


def test_noisy_images_teach_only_the_levels_above_their_noise():
    values = np.zeros((16, 64, 64), "f4")
    values[:, 20:40, 20:40] = 1
    values[::4] += np.random.default_rng(0).normal(0, 0.01, (4, 64, 64))
    assert white_noise(values[0]) == pytest.approx(0.01, rel=0.15) and white_noise(values[1]) == 0
    images = TrainingSet.of(values, None, None, noisy=True)
    noisy = images.draw(np.repeat([0.02, 0.05], 400), seeded())[:, 0, 0] != 0
    assert not noisy[:400].any() and noisy[400:].float().mean() == pytest.approx(1 / 4, abs=0.09)


def test_whole_patients_are_held_out():
    seen, held_out = labelled([5] * 17).split()
    assert held_out.patients.tolist() == [4, 12]
    assert sorted([*seen.patients, *held_out.patients]) == list(range(17))
    assert len(labelled([1] * 300).split()[1].patients) == 16


def test_augmenting_moves_an_object_a_little_and_flips_half():
    image = torch.zeros(64, 64)
    image[24:40, 12:24] = 0.5
    moved = augmented(image, Augmentation(10))
    mass = moved.sum((1, 2))
    column = moved.sum(1) @ torch.arange(64.0) / mass - 31.5
    assert mass.median() == pytest.approx(float(image.sum()), rel=0.1)
    assert (column > 0).float().mean() == pytest.approx(0.5, abs=0.14)
    assert 0.5 < (column.abs() - 14).std() < 2.5
    assert moved.min() == 0


@pytest.mark.parametrize(("sigma", "share"), [(0.002, 1.0), (0.2, 0.6), (80.0, 0.2)])
def test_the_low_noise_levels_see_fine_detail_unsoftened(sigma, share):
    image = torch.zeros(64, 64)
    image[16:48, 16:48] = torch.rand(32, 32, generator=seeded())
    values = augmented(image, Augmentation(10), sigma).flatten(1).sort().values
    intact = (values - image.flatten().sort().values).abs().amax(1) < 1e-4
    assert intact.float().mean() == pytest.approx(share, abs=0.1)


def test_turning_keeps_mass_and_distance_from_the_centre():
    offsets = torch.arange(32.0) - 15.5
    image = torch.exp(-((offsets - 8) ** 2 + offsets[:, None] ** 2) / 8)
    turned = augmented(image, Augmentation(180, rigid=True))
    mass = turned.sum((1, 2))
    centres = torch.complex(turned.sum(1) @ offsets, turned.sum(2) @ offsets) / mass
    assert (mass / image.sum() - 1).abs().max() < 0.02
    assert (centres.abs() - 8).abs().max() < 0.1
    assert centres.mean().abs() < 1.5


def test_gains_are_spread_evenly_in_their_logarithm():
    gains = augmented(torch.ones(8, 8), Augmentation(0, rigid=True, gain=4)).mean((1, 2)).log2()
    assert -2 <= gains.min() < -1.8 and 1.8 < gains.max() <= 2
    assert gains.mean() == pytest.approx(0, abs=4 * (4 / 3 / 200) ** 0.5)
