"""The cone beam: exact ellipsoids, the projector's speed, and the walnut from 20 views."""

from importlib.util import find_spec

import numpy as np
import torch

from svct_tools import Geometry
from svct_tools.data.priors import PriorFile
from svct_tools.formats.export.files import read_metadata
from svct_tools.physics import cone_projector
from svct_tools.physics.cone import Cone
from svct_tools.physics.cone_projector import ConeProjector
from svct_tools.priors.files import load_prior
from svct_tools.sampling.linear import linearise
from tests import ellipsoids
from tests.benchmarks.harness import (
    data,
    measured,
    relative_difference,
    scores,
    scratch,
    seconds,
    svct,
    table,
    verdict,
    work,
)

SIZE, VIEWS, SOURCE = 128, 20, 692  # as the walnut is, binned by 2
WALNUT = ("--bin", 2, "--views", "0:240:12")


def operator(views, rows=SIZE):
    cone = Cone((rows - 1) / 2, (*range(rows),), (*range(rows),))
    return ConeProjector(Geometry.even(SIZE, views, SOURCE), cone)


def accuracy():
    from scipy.ndimage import maximum_filter, minimum_filter

    heights, radius = np.arange(SIZE - 1) - (SIZE - 2) / 2, 0.45 * SIZE
    x = torch.from_numpy(ellipsoids.volume(SIZE, heights, radius)).float()

    def exact(A, fine):
        y = ellipsoids.readings(A.geometry.angles, SIZE, heights, radius, SOURCE, fine)
        return torch.from_numpy(y).float()

    A = operator(5, len(heights))
    y = exact(A, 3)
    errors = [relative_difference(B(x), y) for B in (A, A.planar)]
    yield "Projections", *(f"{error:.2%}" for error in errors), verdict(errors[0] < 0.01)
    A = operator(180, len(heights))
    y, flat = exact(A, 1), torch.from_numpy(maximum_filter(x, 5) == minimum_filter(x, 5)) & (x > 0)
    cone, fans = A.inverse(y), A.planar.inverse(y)
    errors = [relative_difference(found[flat], x[flat]) for found in (cone, fans)]
    yield "FDK, away from edges", *(f"{e:.2%}" for e in errors), verdict(errors[0] < 0.01)
    gap = relative_difference(cone[len(x) // 2], fans[len(x) // 2])
    yield "FDK's central slice, from the fan's", f"{gap:.0e}", "", verdict(gap < 1e-5)


def rtk_pair(x, y):
    """RTK's Joseph projector and its adjoint, for a scan of the same shape."""
    import itk
    from itk import RTK as rtk

    itk.MultiThreaderBase.SetGlobalDefaultNumberOfThreads(torch.get_num_threads())
    geometry, kind = rtk.ThreeDCircularProjectionGeometry.New(), itk.Image[itk.F, 3]
    for view in range(VIEWS):
        geometry.AddProjection(SOURCE, SOURCE, view * 360 / VIEWS)

    def image(tensor):
        made = itk.image_from_array(tensor.contiguous().numpy())
        made.SetOrigin([-(SIZE - 1) / 2] * 3)
        return made

    def apply(name, start, given):
        step = getattr(rtk, name)[kind, kind].New()
        step.SetGeometry(geometry)
        step.SetInput(0, image(torch.zeros_like(start)))
        step.SetInput(1, image(given))
        step.Update()

    views = y.transpose(0, 1)
    return (
        lambda: apply("JosephForwardProjectionImageFilter", views, x),
        lambda: apply("JosephBackProjectionImageFilter", x, views),
    )


def torch_pair(x, y):
    """The same sums by torch's `grid_sample`, as without a compiler."""
    from unittest import mock

    with mock.patch.object(cone_projector, "is_compiled", lambda *_: False):
        A = operator(VIEWS)
        _ = A._form
    return lambda: A(x), lambda: A.T(y)


def speed():
    A, x, y = operator(VIEWS), torch.rand(SIZE, SIZE, SIZE), torch.rand(SIZE, VIEWS, SIZE)
    has_rtk = find_spec("itk") and hasattr(__import__("itk"), "RTK")
    name, pair = ("RTK", rtk_pair) if has_rtk else ("torch's grid_sample", torch_pair)
    calls = zip(("Forward", "Adjoint"), (lambda: A(x), lambda: A.T(y)), pair(x, y), strict=True)
    for what, *both in calls:
        ours, theirs = map(seconds, both)
        yield what, f"{ours:.3f}", name, f"{theirs:.2f}", verdict(theirs >= 3 * ours)


def walnut():
    scan, errors = data("volumes/walnut_cone.npz"), []
    for method in ("fbp", "tv", "moments"):
        file = work(f"walnut-{method}.npy")
        svct("reconstruct", scan, *WALNUT, "--method", method, "--check", "-o", file)
        found = read_metadata(file)["left_out"]
        errors.append(found["rms_error"])
        if (share := found.get("coverage_90_in_shadow")) is None:
            yield method, f"{errors[-1]:.4f}", "", ""
        else:
            met = verdict(errors[-1] == min(errors), 0.85 <= share <= 0.95)
            yield method, f"{errors[-1]:.4f}", f"{share:.0%}", met


def one_sample():
    """Against the time of as many passes, in the proportion of one forward to three back."""
    with scratch() as folder:
        scan = data("volumes/walnut_cone.npz")
        run = measured("reconstruct", scan, *WALNUT, "--no-crop", SVCT_WORK=folder)
        (record,) = scores(run.printed)
    prior = load_prior(PriorFile.open("generic").path, torch.device("cpu"))
    x = torch.rand(16, SIZE, SIZE)

    def passes():
        _, covariance = linearise(prior, x, 1.0)
        return [covariance(x) for _ in range(3)]

    ratio = record["seconds"] / (record["evaluations"] * seconds(passes) / (4 * len(x)))
    met = verdict(ratio <= 2, run.peak_bytes <= 6e9)
    yield f"{run.seconds:.0f}", f"{ratio:.2f}", f"{run.peak_bytes / 1e9:.1f}", met


def main():
    table("Distance from ellipsoids", ["", "Cone", "Rows as fans", "Target"], accuracy())
    columns = ["", "svct, s", "Baseline", "Its s", "3x faster"]
    table(f"{SIZE}³ x {VIEWS} views", columns, speed())
    columns = ["Method", "Error on views left out", "In the 90% interval, behind it", "Target"]
    table("The walnut from 20 views", columns, walnut())
    table("One sample of it", ["Seconds", "Over its passes", "GB", "Target"], one_sample())
