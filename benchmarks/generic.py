"""The `generic` prior on real objects that it has not seen. BENCH_PRIOR names another prior."""

import json
import os

import h5py
import numpy as np
import zarr

from benchmarks.harness import data, near_one, scores, svct, table, verdict, work
from svct_tools.formats.export.files import read_metadata

PRIOR = ("--prior", os.environ.get("BENCH_PRIOR", "generic"))
SPRAYS = "spray/spray_monochromatic_Re-6700_averaged.hdf5"
SIZE, SAMPLES = 128, 8


def real_slices(name):
    """Slices from all the views of a measured scan, as images of 0 to 1 around the object."""
    scan = {
        "walnut": (data("volumes/walnut_cone.npz"), "--bin", 2, "--slices", "34:95:12"),
        "tooth": (data("measured/tooth.h5"),),
    }[name]
    images = zarr.open_array(svct("reconstruct", *scan, "--method", "fbp"))[:][:, 0]
    high = np.quantile(images, 0.9999)
    rows, columns = np.nonzero((images > high / 2).any(0))
    half = min(images.shape[-1] // 2, round(0.6 * max(np.ptp(rows), np.ptp(columns))))
    top, left = (
        np.clip((along.min() + along.max()) // 2 - half, 0, images.shape[-1] - 2 * half)
        for along in (rows, columns)
    )
    path = work(f"{name}-slices.npy")
    np.save(path, images[:, top : top + 2 * half, left : left + 2 * half] / high)
    return svct("import", path, "--size", SIZE, "--window", "0:1")


def simulated():
    """`tv` has the weight that is best for these very slices."""
    for name in ("walnut", "tooth"):
        truths = real_slices(name)
        for views in (6, 18):
            y = svct("project", truths, "--views", views)
            weight = svct("tune", y, "--method", "tv")
            ours, tv = scores(
                svct("reconstruct", y, *PRIOR, "--samples", SAMPLES, "--no-volume"),
                svct("reconstruct", y, "--method", "tv", "--weight", weight),
            )
            gain = ours["psnr_of_mean"] - tv["psnr"]
            yield (
                *(name, views, f"{ours['psnr_of_mean']:.2f}", f"{tv['psnr']:.2f}"),
                *(f"{ours[key]:.2f}" for key in ("nmc", "spread_skill")),
                f"{1000 * ours['crps']:.1f}",
                verdict(gain >= 1, near_one(ours, nmc=0.07, spread_skill=0.15)),
            )


def scales():
    """The sinograms are exported bare, so that the scale is estimated as for a user's file."""
    for name in ("walnut", "tooth"):
        truths = real_slices(name)
        y = zarr.open_array(svct("project", truths, "--views", 18))[:]
        np.savez(work(f"{name}-18.npz"), sinogram=y.swapaxes(0, 1), angles_deg=np.arange(18) * 10)
        scan = svct("prepare", work(f"{name}-18.npz"), "--center", (SIZE - 1) / 2, "--axes", "vsd")
        estimate, psnrs = json.loads(svct("info", scan, "--json"))["scale"], []
        for factor in (0.5, 1, 2):
            options = "--scale", factor * estimate, "--samples", 4, "--no-volume"
            mean = zarr.open_array(svct("reconstruct", scan, *PRIOR, *options))[:].mean(1)
            squares = np.square(mean - zarr.open_array(truths)[:]).mean((1, 2))
            psnrs.append(-10 * np.log10(squares).mean())
        yield name, *(f"{psnr:.2f}" for psnr in psnrs), verdict(min(psnrs) >= psnrs[1] - 0.5)


def measured_scans():
    yield "tooth", 19, data("measured/tooth.h5"), "--slices", 0, "--bin", 2, "--views", "::10"
    yield "cell", 7, data("measured/hl60_phase_sinogram.npz"), "--slices", 2, "--views", "::20"
    with h5py.File(data(SPRAYS)) as file:
        sprays = list(file)
    for name in sprays:
        yield f"spray, {name}", 6, data(SPRAYS), "--array", f"{name}/ext_length", "--views", "::3"


def left_out():
    for name, views, *scan in measured_scans():
        errors = []
        for method in (PRIOR, ("--method", "tv")):
            svct("reconstruct", *scan, *method, "--check", "-o", work("left.npy"), "--force")
            errors.append(read_metadata(work("left.npy"))["left_out"]["rms_error"])
        yield name, views, *(f"{error:.4g}" for error in errors), verdict(errors[0] < errors[1])


def main():
    columns = ["Slices", "Views", f"Mean of {SAMPLES} (dB)", "Tuned tv (dB)", "NMC", "Spread-skill"]
    table("Simulated views of real slices", [*columns, "1,000 x CRPS", "Target"], simulated())
    columns = ["Slices", "Half the scale", "The estimate", "Twice", "Target"]
    table("PSNR of the mean of 4, from 18 views", columns, scales())
    columns = ["Scan", "Views", "moments", "tv", "Target"]
    table("Error on the measured views that were left out", columns, left_out())
