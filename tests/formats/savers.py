"""One sinogram saved as other programs would save it, without any of svct's own code."""

from pathlib import Path

import h5py
import numpy as np
import scipy.io
import tifffile
import zarr
from PIL import Image

# Files of these formats have no place for angles.
WITHOUT_ANGLES = {"plain.npy", "v2.zarr", "page.tif", "grey.png", "plain.txt"}


def save_in_every_format(folder: Path, sinogram: np.ndarray, angles: np.ndarray) -> list[Path]:
    """Save (views, detectors) values with their angles in radians.

    The PNG alone is lossy: it holds 65535 * sinogram / max, rounded and clipped at 0. The TIFF
    folder, Data Exchange and NXtomo files hold a stack of one slice.
    """
    folder.mkdir(parents=True, exist_ok=True)
    sinogram, degrees = np.asarray(sinogram, np.float32), np.degrees(angles)
    paths = []

    def named(name):
        paths.append(folder / name)
        return paths[-1]

    np.save(named("plain.npy"), sinogram)
    np.savez_compressed(named("named.npz"), sinogram=sinogram, angles_rad=angles)
    zarr.create_array(named("v2.zarr"), data=sinogram, zarr_format=2)
    zarr.create_array(named("v3.zarr"), data=sinogram, attributes={"theta_deg": degrees.tolist()})
    tifffile.imwrite(named("page.tif"), sinogram)
    views = named("views")
    views.mkdir()
    for index, view in enumerate(sinogram):
        tifffile.imwrite(views / f"view_{index}.tif", view[None])
    np.savetxt(views / "angles_deg.txt", degrees)
    levels = (sinogram / sinogram.max()).clip(0) * 65535
    Image.fromarray(levels.round().astype(np.uint16)).save(named("grey.png"))
    save_data_exchange(named("exchange.h5"), sinogram[:, None], degrees)
    save_nxtomo(named("nxtomo.nxs"), sinogram[:, None], degrees, np.zeros(len(degrees), int))
    with h5py.File(named("plain.hdf5"), "w") as file:
        file["scan/values"], file["scan/angles_rad"] = sinogram, angles
    scipy.io.savemat(named("old.mat"), {"sino": sinogram, "theta_deg": degrees})
    save_mat73(named("new.mat"), {"sino": sinogram, "theta_deg": degrees})
    np.savetxt(named("plain.txt"), sinogram)
    header = ",".join(["angle (deg)", *(f"d{i}" for i in range(sinogram.shape[1]))])
    table = np.column_stack([degrees, sinogram])
    np.savetxt(named("table.csv"), table, delimiter=",", header=header, comments="")
    return paths


def save_data_exchange(path, projections, degrees, flats=None, darks=None):
    with h5py.File(path, "w") as file:
        file["implements"] = "exchange"
        file["exchange/data"], file["exchange/theta"] = projections, degrees
        file["exchange/theta"].attrs["units"] = "degrees"
        for name, frames in (("data_white", flats), ("data_dark", darks)):
            if frames is not None:
                file[f"exchange/{name}"] = frames


def save_nxtomo(path, frames, degrees, image_key):
    with h5py.File(path, "w") as file:
        entry = file.create_group("entry0000")
        entry["definition"] = "NXtomo"
        entry["instrument/detector/data"] = frames
        entry["instrument/detector/image_key"] = image_key
        entry["sample/rotation_angle"] = degrees
        entry["sample/rotation_angle"].attrs["units"] = "degree"
        for name in ("data", "image_key"):
            entry[f"data/{name}"] = h5py.SoftLink(f"/entry0000/instrument/detector/{name}")


def save_mat73(path, variables):
    """HDF5 behind MATLAB's 512-byte header, with each array's axes reversed."""
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            text = isinstance(value, str)
            values = np.array([ord(c) for c in value], np.uint16) if text else value
            logical = np.asarray(values).dtype == bool
            file[name] = np.atleast_2d(values.astype(np.uint8) if logical else values).T
            kind = "char" if text else "logical" if logical else "double"
            file[name].attrs["MATLAB_class"] = np.bytes_(kind)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
