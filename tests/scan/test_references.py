import numpy as np
import pytest

from svct_tools.formats.scans.raw_scan import RawScan
from svct_tools.scan.options import ScanOptions
from svct_tools.scan.references import split_references

BEAM = 6000 * np.exp(-((np.linspace(-1, 1, 128) - 0.2) ** 2) / 1.4)
ROUND = [(0.02, 0, 0, 35, 35)]


def counts(integrals, beam=BEAM, rows=6):
    expected = np.repeat((beam * np.exp(-integrals))[:, None], rows, axis=1)
    return np.random.default_rng(0).poisson(expected) + 400


def split(raw, axes=None, **options):
    return split_references(raw, ScanOptions(axes=axes, **options))[0][0]


def run(integrals, before, after="", beam=BEAM):
    """With a frame for each letter: f is the open beam, and d is dark."""
    ends = [[np.full(128, {"f": 0, "d": 99}[kind]) for kind in end] for end in (before, after)]
    return counts(np.array([*ends[0], *integrals, *ends[1]]), beam)


@pytest.mark.parametrize(
    ("before", "after"), [("ddfff", ""), ("ffd", "dff"), ("", "f"), ("f" * 20, "ddd")]
)
@pytest.mark.parametrize("axes", ["vsd", "svd", "dvs"])
def test_frames_at_the_ends_become_flats_and_darks(simulate, turn, before, after, axes):
    whole = run(simulate(turn(60), noise=0), before, after)
    kinds = np.array([*before, *"v" * 60, *after])
    order = ["vsd".index(letter) for letter in axes]
    numbers = np.arange(len(whole))
    found = split(RawScan("a", whole.transpose(order), angles=numbers), axes)
    for part, kind in ((found.data, "v"), (found.flats, "f"), (found.darks, "d")):
        expected = whole[kinds == kind].transpose(order)
        assert (part is None) == (expected.size == 0)
        for key in (np.s_[:, :, :], np.s_[:1, ::2, :], np.s_[::3, :1, ::2]) if part else ():
            np.testing.assert_array_equal(part[key], expected[key], strict=True)
    np.testing.assert_array_equal(found.angles, numbers[kinds == "v"])


def test_darks_alone_few_views_and_a_round_object(simulate, turn):
    for whole, views in (
        (run(simulate(turn(40), noise=0), "dd", beam=6000), 40),
        (run(simulate(turn(12), noise=0), "ff"), 12),
        (run(simulate(turn(40), ROUND, noise=0), "ff", "f"), 40),
        (run(simulate(turn(40), noise=0), "ff", "d")[:, 0], 40),
    ):
        axes = "vsd" if whole.ndim == 3 else "vd"
        assert split(RawScan("a", whole), axes).data.shape[0] == views


@pytest.mark.parametrize("views", [6, 12, 45, 180])
def test_views_are_never_taken_for_them(simulate, turn, views):
    body, disc = simulate(turn(views), noise=0), simulate(turn(views), ROUND, noise=0)
    first = (np.arange(views) == 0)[:, None]
    stacks = [
        counts(body),
        counts(disc),
        counts(disc - 0.1 * first),
        counts(body + np.linspace(0, 0.5, views)[:, None]),
        counts(simulate(turn(views), [(0.02, 0, 0, 2, 50)], noise=0)),
        *(
            counts(simulate(turn(views, turns), [(0.05, x, 0, size, size)], noise=0))
            for turns in (0.5, 1)
            for x, size in ((75, 6), (100, 25), (140, 10))
        ),
    ]
    sinograms = [body, disc, -body, 6 - body + 2 * first, body * ~first, np.where(first, 9, body)]
    stacks += [np.repeat(sinogram[:, None], 3, axis=1) for sinogram in sinograms]
    for number, stack in enumerate(stacks):
        raw = RawScan("a", stack, "vsd")
        assert split(raw) is raw, number


def test_slices_above_the_object_are_not_flats(simulate, turn):
    stack = counts(simulate(turn(30), noise=0), 6000, rows=20).swapaxes(0, 1)
    stack[:4] = counts(np.zeros((30, 128)), 6000, rows=4).swapaxes(0, 1)
    for data in (stack, stack[9].T):
        raw = RawScan("a", data)
        assert split(raw) is raw


@pytest.mark.parametrize("count", [30, 34])
def test_given_angles_may_be_those_of_the_run_or_the_views(simulate, turn, count):
    raw = RawScan("a", run(simulate(turn(30), noise=0), "", "ffdd"))
    (found, options), _ = split_references(raw, ScanOptions(np.arange(count)))
    np.testing.assert_array_equal(options.angles, np.arange(30))
    assert (found.data.shape[0], found.view_axis) == (30, 0)
    assert split(raw, values="integrals") is raw
