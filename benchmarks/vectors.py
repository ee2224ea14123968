"""Geometries that are no plain circle, beside ASTRA and exact projections of ellipsoids."""

from dataclasses import replace

import astra
import numpy as np
import torch

from benchmarks.harness import relative_difference, table, verdict
from svct_tools import Geometry, Projector
from svct_tools.physics.acquisition import Acquisition
from svct_tools.physics.blocks import blocks
from svct_tools.physics.cone import Cone
from svct_tools.physics.cone_projector import ConeProjector
from svct_tools.physics.tv import tv
from tests import ellipsoids

SIZE, DETECTORS, RADIUS, SOURCE = 128, 150, 56, 270
ANGLES = np.arange(5) * 2 * np.pi / 5 + 0.2
HEIGHTS = np.arange(SIZE) - (SIZE - 1) / 2
WHOLE = Cone((SIZE - 1) / 2, (*range(SIZE),), (*range(SIZE),))


def tensor(array):
    return torch.from_numpy(array).float()


def adjoint_gap(A, x):
    """|⟨Ax, y⟩ − ⟨x, Aᵀy⟩| / (‖Ax‖ ‖y‖), for random x and y."""
    x = torch.randn(x.shape, generator=(random := torch.Generator().manual_seed(0)))
    Ax = A(x).double()
    y = torch.randn(Ax.shape, generator=random).double()
    return float(((Ax * y).sum() - (x.double() * A.T(y)).sum()).abs() / (Ax.norm() * y.norm()))


def row(name, A, x, reference, tolerance):
    circle = A.like(replace(A.geometry, cameras=None, curved=False), A.device, A.dtype)
    own, plain = (relative_difference(B(x), reference) for B in (A, circle))
    gap = adjoint_gap(A, x)
    return name, f"{own:.1e}", f"{plain:.1e}", f"{gap:.0e}", verdict(own < tolerance, gap < 1e-6)


def beside_astra():
    x = tensor(ellipsoids.volume(SIZE, [0], RADIUS, fine=4))[0]
    for source, kind, model, tolerance in (
        (None, "parallel_vec", "linear", 1e-4),
        (SOURCE, "fanflat_vec", "line_fanflat", 0.01),
    ):
        vectors = ellipsoids.level_cameras(ANGLES, source, np.random.default_rng(0))
        beam = astra.create_proj_geom(kind, DETECTORS, ellipsoids.for_astra(vectors))
        projector = astra.create_projector(model, beam, astra.create_vol_geom(SIZE))
        theirs = tensor(astra.create_sino(x.numpy(), projector)[1])
        A = Projector(Geometry.from_vectors(SIZE, vectors, DETECTORS, parallel=not source))
        yield row(f"ASTRA's {kind}, {model}", A, x, theirs, tolerance)


def beside_ellipsoids():
    x = tensor(ellipsoids.volume(SIZE, HEIGHTS, RADIUS))
    for source, name in ((None, "parallel beams"), (SOURCE, "cones")):
        vectors = ellipsoids.cameras(ANGLES, source, np.random.default_rng(0))
        exact = ellipsoids.of_vectors(vectors, DETECTORS, HEIGHTS, RADIUS, not source, fine=3)
        geometry = Geometry.from_vectors(SIZE, vectors, DETECTORS, parallel=not source)
        yield row(
            f"Ellipsoids, tilted {name}", ConeProjector(geometry, WHOLE), x, tensor(exact), 0.01
        )
    geometry = Geometry.of(SIZE, ANGLES, DETECTORS, source=170, curved=True)
    exact = ellipsoids.on_an_arc(ANGLES, 170, geometry.columns, HEIGHTS, RADIUS, fine=3)
    yield row("Ellipsoids, an arc of 50°", ConeProjector(geometry, WHOLE), x, tensor(exact), 0.01)


def tilted_axis(size=48, views=24, noise=0.1):
    """TV on eight slices of a parallel beam, whose axis is tilted by 1.7° and drifts."""
    rng, heights = np.random.default_rng(0), np.arange(40) - 19.5
    upright, cone = Geometry.even(size, views), Cone(19.5, (*range(40),), (*range(24, 32),))
    tilted = upright.tilted(0.03).shifted(rng.uniform(-2, 2, views), rng.uniform(-0.5, 0.5, views))
    x = tensor(ellipsoids.volume(size, heights[list(cone.slices)], 20, fine=4))

    def measure(geometry):
        y = ellipsoids.of_vectors(geometry.vectors.table, size, heights, 20, True, fine=3)
        return (y + rng.normal(0, noise, y.shape)).astype(np.float32)

    y = measure(tilted)
    (block,) = blocks(Acquisition(tilted, cone=cone), range(len(x)))
    slab = cone.needed(tilted).with_crossed_slices(tilted)
    found = (
        tv(Projector(upright), tensor(measure(upright)[list(cone.slices)]), noise),
        tv(block.acquisition.operator(), tensor(block.arrange(y[block.rows])[0]), noise),
        tv(ConeProjector(tilted, slab), tensor(y[list(slab.rows)]), noise)[
            [*map(slab.slices.index, cone.slices)]
        ],
    )
    yield [f"{relative_difference(images, x):.1%}" for images in found]


def main():
    columns = ["Reference", "Distance", "As a plain circle", "Gap of the adjoint", "Target"]
    table(f"Projections of {SIZE}² and {SIZE}³", columns, [*beside_astra(), *beside_ellipsoids()])
    columns = ["With no tilt", "Rows interpolated", "As one volume"]
    table("TV's error in a parallel beam with a tilted axis", columns, tilted_axis())
