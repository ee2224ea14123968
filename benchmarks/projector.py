"""Projection and FBP beside ASTRA, deepinv and scikit-image.

All in float32 and on one thread, since ASTRA and scikit-image use no more. Operators are built
before they are timed, except in the whole command.
"""

import numpy as np
import torch
import zarr
from skimage.transform import iradon, radon

from benchmarks import deepinv_peer
from benchmarks.astra_peer import Astra
from benchmarks.harness import (
    measured,
    relative_difference,
    scratch,
    seconds,
    svct,
    table,
    verdict,
)
from svct_tools import Geometry, Projector
from svct_tools.physics.fbp import fbp

SIZE, BATCH, VIEWS = 128, 32, (6, 18, 180)
DEEPINV_BATCHES = (1, 8)  # Its memory grows with batch times views, so less can be faster.
LARGE_SIZE, LARGE_VIEWS, LARGE_BATCH = 512, 30, 4
SCANS = {
    "Parallel, 640², 181 views": Geometry.even(640, 181),
    "Fan, 512², 180 views": Geometry.even(512, 180, source=1000),
}
TARGETS = {8: 10, 1: 3}  # by batch
FBP_SIZE, FBP_VIEWS = 1024, 720
COMMAND_IMAGES, COMMAND_VIEWS, ASTRA_IMAGES = 6000, 180, 200


def phantoms(count, size):
    return svct("phantoms", "ellipses", "-n", count, "--size", size)


def read(store, count=None):
    return torch.from_numpy(zarr.open_array(store)[:count])


def degrees(geometry):
    return np.degrees(geometry.angles).astype(np.float32)


def beside(ours, *peers):
    """Cells of milliseconds, each peer's with its ratio to ours."""
    return f"{1e3 * ours:.3g}", *(f"{1e3 * peer:.4g} ({peer / ours:.1f}x)" for peer in peers)


def round_trip(A, x):
    return seconds(lambda: A.T(A(x))) / len(x)


def deepinv_round_trip(x, views, circle):
    physics = deepinv_peer.tomography(x, views, circle)
    return min(
        seconds(lambda batch=batch: physics.A_adjoint(physics.A(batch))) / len(batch)
        for batch in (x[:count, None] for count in DEEPINV_BATCHES)
    )


def batched():
    x = read(phantoms(BATCH, SIZE))
    for views in VIEWS:
        geometry = Geometry.even(SIZE, views)
        A, theirs = Projector(geometry), Astra(geometry)
        ours, astra = round_trip(A, x), round_trip(theirs, x)
        square, circle = (deepinv_round_trip(x, views, circle) for circle in (False, True))
        yield (
            views,
            *beside(ours, astra, square, circle),
            f"{relative_difference(A.T(A(x[:1])), theirs.T(theirs(x[:1]))):.1e}",
            verdict(min(astra, square) >= 10 * ours),
        )


def large_round_trip():
    geometry, x = Geometry.even(LARGE_SIZE, LARGE_VIEWS), read(phantoms(LARGE_BATCH, LARGE_SIZE))
    A, theirs, theta = Projector(geometry), Astra(geometry), degrees(geometry)
    ours, astra = round_trip(A, x), round_trip(theirs, x)
    skimage = seconds(lambda: iradon(radon(x[0].numpy(), theta), theta, filter_name=None))
    return (
        f"Forward and adjoint, {LARGE_SIZE}², {LARGE_VIEWS} views, batch of {LARGE_BATCH}",
        *beside(ours, astra, skimage),
        f"{relative_difference(A.T(A(x[:1])), theirs.T(theirs(x[:1]))):.1e}",
        verdict(ours < min(astra, skimage)),
    )


def compiled():
    for name, geometry in SCANS.items():
        x = read(phantoms(max(TARGETS), geometry.size))
        astra = round_trip(Astra(geometry), x[:1])
        for batch, target in TARGETS.items():
            ours = round_trip(Projector(geometry), x[:batch])
            yield name, batch, *beside(ours, astra), f"{target}x {verdict(astra >= target * ours)}"


def large_fbp():
    geometry = Geometry.even(FBP_SIZE, FBP_VIEWS)
    theirs = Astra(geometry)
    y = theirs(read(phantoms(1, FBP_SIZE)))
    ours, astra = seconds(lambda: fbp(geometry, y)), seconds(lambda: theirs.fbp(y))
    skimage = seconds(lambda: iradon(y[0].numpy().T, degrees(geometry)))
    # Only in the middle, since ASTRA drops the filter's tails and so brightens the corners.
    middle = (..., *[slice(FBP_SIZE // 4, -FBP_SIZE // 4)] * 2)
    return (
        f"FBP, {FBP_SIZE}², {FBP_VIEWS} views",
        *beside(ours, astra, skimage),
        f"{relative_difference(fbp(geometry, y)[middle], theirs.fbp(y)[middle]):.1e}",
        verdict(ours < min(astra, skimage)),
    )


def command():
    images = phantoms(COMMAND_IMAGES, SIZE)
    with scratch() as folder:
        arguments = ("project", images, "--views", COMMAND_VIEWS, "--device", "cpu")
        ours = measured(*arguments, SVCT_WORK=folder, OMP_NUM_THREADS=1).seconds
    theirs, x = Astra(Geometry.even(SIZE, COMMAND_VIEWS)), read(images, ASTRA_IMAGES)
    astra = seconds(lambda: theirs(x)) * COMMAND_IMAGES / len(x)
    yield f"{ours:.1f}", f"{astra:.1f}", f"{astra / ours:.1f}x", verdict(astra >= 5 * ours)


def main():
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    table(
        f"Forward and adjoint, {SIZE}², batch of {BATCH}: ms an image",
        [
            *("Views", "svct", "ASTRA", "deepinv", "deepinv without the corners"),
            *("Difference from ASTRA", "10x ASTRA and deepinv"),
        ],
        batched(),
    )
    columns = ["Scan", "Batch", "svct", "ASTRA", "Target"]
    table("Forward and adjoint, compiled: ms an image", columns, compiled())
    table(
        "Large images: ms an image",
        ["Work", "svct", "ASTRA", "scikit-image", "Difference from ASTRA", "Faster than both"],
        (row() for row in (large_round_trip, large_fbp)),
    )
    table(
        f"Projecting {COMMAND_IMAGES:,} images at {COMMAND_VIEWS} views: seconds",
        ["Whole command", f"ASTRA alone, scaled from {ASTRA_IMAGES} images", "Speed-up", "5x"],
        command(),
    )
    torch.set_num_threads(threads)
