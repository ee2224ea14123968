"""How often `svct prepare` reads a small simulated scan rightly, refuses it, or is wrong.

Each scan has a random object, number of views and noise, and is saved in a random form that leaves
things unstated. Half of them also have one to three faults. A scan is read rightly if its prepared
sinogram is the true object's exact one in the geometry that was found, or in its mirror image, to
within 5% beyond the noise. `python -m benchmarks.settling SEED` lists the failures of another seed.
"""

import sys
from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from benchmarks.harness import table, verdict
from svct_tools.errors import SvctError
from svct_tools.formats.scans.raw_scan import RawScan
from svct_tools.physics.geometry import Geometry
from svct_tools.scan.options import ScanOptions
from svct_tools.scan.steps import prepare

SEED, SCANS, TOLERANCE = 2, 400, 0.05
OBJECTS = ("body", "grains", "cloud", "vial")
VIEWS, NOISES = (6, 7, 9, 12, 18, 30, 45, 90), (0.001, 0.003, 0.01, 0.03)
VALUES = ("integrals", "integrals", "counts", "flats", "transmission", "floats", "negative")
ANGLES = ("degrees", "radians", "golden", "none", "none")
FAULTS = ("axis", "air", "dead", "stripes", "masked", "drift", "vignette", "fan", "overhang")
OUTCOMES = (
    "Right",
    "Right, with a warning",
    "Refused",
    "Wrong, with a warning",
    "Wrong in silence",
)


@dataclass
class Case:
    name: str
    faults: list
    raw: RawScan
    options: ScanOptions
    shapes: list
    noise: float


def draw_object(rng, kind):
    """Ellipses as (density, centre, half axes, turn, softness), in units of the object's radius."""

    def part(density, reach, low, high, soft=False):
        place = reach * np.sqrt(rng.random()) * np.exp(2j * np.pi * rng.random())
        return density, place, rng.uniform(low, high, 2), rng.uniform(0, np.pi), soft

    if kind == "grains":
        return [part(rng.uniform(0.5, 1), 0.75, 0.1, 0.25) for _ in range(rng.integers(2, 6))]
    if kind == "cloud":
        return [part(rng.uniform(0.5, 1), 0.35, 0.3, 0.65, soft=True) for _ in range(3)]
    outer = (1, 0j, np.ones(2), 0, False) if kind == "vial" else part(1, 0.1, 0.6, 0.9)
    return [outer, *(part(rng.uniform(-0.5, 1.5), 0.4, 0.06, 0.2) for _ in range(3))]


def exact(shapes, geometry, mirror=1):
    """The line integrals, as the mean of three rays across each pixel."""
    angle, offset = geometry.rays()
    total = 0
    for density, place, (a, b), turn, soft in shapes:
        reach = np.hypot(a * np.cos(mirror * angle - turn), b * np.sin(mirror * angle - turn))
        centred = offset - (place * np.exp(1j * mirror * angle)).real
        for part in (-1 / 3, 0, 1 / 3):
            chord = np.maximum(1 - ((centred + part) / reach) ** 2, 0) ** (2.5 if soft else 0.5)
            total += 2 / 3 * density * a * b / reach * chord
    return total


def draw_geometry(rng, form, faults):
    """The true geometry, the angles that the file states, and the options that the user gives."""
    views, detectors = rng.choice(VIEWS), rng.integers(48, 97)
    fan = "fan" in faults or rng.random() < 0.2
    turn, closed = 2 * np.pi if fan or rng.random() < 0.5 else np.pi, rng.random() < 0.3
    angles = np.linspace(0, turn, views, endpoint=closed)
    if form == "golden":
        angles = np.arange(views) * np.pi * (np.sqrt(5) - 1) / 2
    source = detectors * rng.uniform(1.3, 3) if fan else None
    center = (detectors - 1) / 2 + ("axis" in faults) * rng.uniform(-0.08, 0.08) * detectors
    direction = rng.choice([1, -1]) if fan else 1
    geometry = Geometry.of(1, direction * angles, detectors, center, source)
    if "drift" in faults:
        # Shifts that a moved object would explain cannot be found, and are left out.
        orbit = np.column_stack([np.ones(views), np.cos(angles), np.sin(angles)])
        shifts = rng.normal(0, 1.2, views)
        geometry = geometry.shifted(shifts - orbit @ np.linalg.lstsq(orbit, shifts, rcond=1e-6)[0])
    stated = {"none": None, "degrees": np.rad2deg(angles)}.get(form, angles)
    return geometry, stated, ScanOptions(source_to_axis=None if "fan" in faults else source)


def draw_case(rng):
    kind, values, form = (rng.choice(choices) for choices in (OBJECTS, VALUES, ANGLES))
    faults = list(rng.choice(FAULTS, rng.integers(1, 4) * (rng.random() < 0.5), replace=False))
    geometry, angles, options = draw_geometry(rng, form, faults)
    views, detectors = geometry.views, geometry.detectors
    radius = detectors * (
        rng.uniform(0.52, 0.6) if "overhang" in faults else rng.uniform(0.2, 0.36)
    )
    shapes = [
        (v, radius * at, radius * axes, *rest) for v, at, axes, *rest in draw_object(rng, kind)
    ]
    peak, share = rng.uniform(0.5, 2.5), rng.choice(NOISES)
    gain = peak / exact(shapes, geometry).max()
    shapes = [(gain * density, *rest) for density, *rest in shapes]
    y = exact(shapes, geometry) + rng.normal(0, share * peak, (views, detectors))
    if "air" in faults:
        # The phase of a hot gas may sit on a constant, and then looks like counts.
        y += -6 if values == "negative" else rng.choice([-0.3, 0.2]) * peak
    if "stripes" in faults:
        y[:, rng.choice(detectors, 3)] += rng.normal(0, 0.05 * peak, 3)
    beam = 2e4 * (1 - 0.25 * ("vignette" in faults) * np.linspace(-1, 1, detectors) ** 2)
    counts = np.round(beam * np.exp(-y))
    data = {"integrals": y, "negative": -y, "floats": 4.5 * np.exp(-y), "transmission": np.exp(-y)}
    data = data.get(values, counts)
    if values == "negative":
        shapes = [(-density, *rest) for density, *rest in shapes]
    if "dead" in faults:
        data[:, rng.integers(4, detectors - 4)] = 0
    if "masked" in faults:
        data[rng.integers(views), detectors // 4 : detectors // 2] = np.nan
    transposed = values != "flats" and rng.random() < 0.3
    flats = beam if values == "flats" else None
    raw = RawScan("scan", data.T if transposed else data, angles=angles, flats=flats)
    span = np.rad2deg(np.ptp(geometry.angles))
    name = f"{kind}, {views} x {detectors} over {span:.0f}°, noise {share}, {values}, {form} angles"
    return Case(name + ", fan" * bool(geometry.source), faults, raw, options, shapes, share * peak)


def error_of(scan, case):
    sinogram, sigma = scan.read(0)
    errors, live = [], np.isfinite(sigma)
    for mirror in (1, -1):
        truth = exact(case.shapes, scan.acquisition.geometry, mirror)
        difference = ndimage.uniform_filter1d(np.where(live, sinogram - truth, 0), 3)
        errors.append(
            np.sqrt(max(np.mean(difference**2) - case.noise**2 / 3, 0) / np.mean(truth**2))
        )
    return min(errors)


def outcome_of(case):
    """One of OUTCOMES, and what was said."""
    try:
        scan = prepare(case.raw, case.options)
    except SvctError as error:
        return "Refused", str(error)
    # A warning about an overhang that is not there tells the user nothing.
    warnings = [w for w in scan.report.warnings if "overhang" in case.faults or "wider" not in w]
    error = error_of(scan, case)
    said = " ".join(
        [f"Off by {error:.0%}.", *(f.text for f in scan.report.findings.values()), *warnings]
    )
    return OUTCOMES[bool(warnings) if error < TOLERANCE else 4 - bool(warnings)], said


def main(seed=SEED, verbose=False):
    clean, faulty = Counter(), Counter()
    for number in range(SCANS):
        case = draw_case(np.random.default_rng([seed, number]))
        outcome, said = outcome_of(case)
        (faulty if case.faults else clean)[outcome] += 1
        if verbose and outcome != "Right":
            print(
                f"{number} {outcome}: {case.name}; {' '.join(case.faults)}\n    {said}", flush=True
            )
    rows = [
        (name, counts.total(), *(counts[outcome] for outcome in OUTCOMES))
        for name, counts in (("Clean", clean), ("With faults", faulty))
    ]
    table(f"Simulated scans, seed {seed}", ["Scans", "Number", *OUTCOMES], rows)
    silent, refused = (clean + faulty)[OUTCOMES[-1]] / SCANS, clean["Refused"] / clean.total()
    rows = [
        ("Wrong in silence", f"{silent:.1%}", "at most 2%", verdict(silent <= 0.02)),
        ("Clean and refused", f"{refused:.1%}", "at most 5%", verdict(refused <= 0.05)),
    ]
    table("The targets", ["What", "Share", "Target", ""], rows)


if __name__ == "__main__":
    main(int(sys.argv[1]), verbose=True)
