"""The cone beam: exact ellipsoids, the projector's speed, and the walnut from 20 views."""

import json
from importlib.util import find_spec
from unittest import mock

import numpy as np
import torch
import zarr
from scipy.ndimage import maximum_filter, minimum_filter

from benchmarks.harness import (
    data,
    measured,
    relative_difference,
    scratch,
    seconds,
    svct,
    table,
    verdict,
    work,
)
from benchmarks.passes import network_seconds
from svct_tools import Geometry
from svct_tools.formats.export.files import read_metadata
from svct_tools.physics import cone_projector
from svct_tools.physics.cone import Cone
from svct_tools.physics.cone_projector import ConeProjector
from tests import ellipsoids

SIZE, VIEWS, SOURCE = 128, 20, 692  # as the walnut is, binned by 2
WALNUT = ("--bin", 2, "--views", "0:240:12")
SAMPLES = 4


def operator(views, rows=SIZE):
    cone = Cone((rows - 1) / 2, (*range(rows),), (*range(rows),))
    return ConeProjector(Geometry.even(SIZE, views, SOURCE), cone)


def accuracy():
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
    with mock.patch.object(cone_projector, "is_compiled", lambda *_: False):
        A = operator(VIEWS)
        _ = A._form
    return lambda: A(x), lambda: A.T(y)


def speed():
    A, x, y = operator(VIEWS), torch.rand(SIZE, SIZE, SIZE), torch.rand(SIZE, VIEWS, SIZE)
    name, pair = ("RTK", rtk_pair) if find_spec("itk") else ("torch's grid_sample", torch_pair)
    calls = zip(("Forward", "Adjoint"), (lambda: A(x), lambda: A.T(y)), pair(x, y), strict=True)
    for what, *both in calls:
        ours, theirs = map(seconds, both)
        yield what, f"{ours:.3f}", name, f"{theirs:.2f}", verdict(theirs >= 3 * ours)


def walnut():
    """The time of a sample leaves out reading the scan and the check, and the memory does not."""
    scan, errors = (data("volumes/walnut_cone.npz"), *WALNUT, "--check"), []
    for method, options in (("fbp", ()), ("tv", ()), ("moments", ("--samples", SAMPLES))):
        with scratch() as folder:
            result = (folder / "walnut.npy", "--method", method, *options)
            run = measured("reconstruct", *scan, "-o", *result, SVCT_WORK=folder)
            found = read_metadata(folder / "walnut.npy")["left_out"]
            errors.append(found["rms_error"])
            if not options:
                yield method, f"{errors[-1]:.4f}", "", f"{run.seconds:.0f} s", ""
                continue
            (store,) = folder.glob(f"*-{method}-*.zarr")
            svct("show", store, "-o", work("walnut.png"), "--force")
            cost = json.loads((store / "svct-cost.json").read_text())
            alone = network_seconds(zarr.open_array(store)[SIZE // 2], cost["evaluations"])
        share, ratio = found["coverage_90_in_shadow"], cost["seconds"] / alone
        spent = f"{cost['seconds'] / SAMPLES:.0f} s a sample, {ratio:.2f} times its passes"
        met = errors[-1] == min(errors), 0.85 <= share <= 0.95, ratio <= 2, run.peak_bytes <= 6e9
        spent += f", in {run.peak_bytes / 1e9:.1f} GB"
        yield method, f"{errors[-1]:.4f}", f"{share:.1%}", spent, verdict(*met)


def main():
    table("Distance from ellipsoids", ["", "Cone", "Rows as fans", "Target"], accuracy())
    columns = ["", "svct, s", "Baseline", "Its s", "3x faster"]
    table(f"{SIZE}³ x {VIEWS} views", columns, speed())
    columns = ["Method", "Error on views left out", "In the 90% interval, behind the object"]
    table("The walnut from 20 views", [*columns, "Cost", "Target"], walnut())
