from dataclasses import astuple

import h5py
import numpy as np
import pytest
import scipy.io
import tifffile
import zarr

from svct_tools.errors import SvctError
from svct_tools.formats.scans.raw_scan import Lengths
from svct_tools.formats.scans.sinograms import open_scan
from tests.formats.savers import save_data_exchange, save_mat73, save_nxtomo

STACK = np.random.default_rng(0).random((9, 5, 14), np.float32)
SINOGRAM, DEGREES = STACK[:, 0], np.arange(9) * 20.0
CONE = (0.25, 120, 300, True)
NOTHING = astuple(Lengths())[:4]


def lengths_of(path):
    scan = open_scan(path)
    assert not scan.notes
    return pytest.approx(astuple(scan.lengths)[:4])


@pytest.mark.parametrize(
    ("stated", "expected"),
    [
        ({"sod": 120, "sdd": 300, "pixel_size": 0.25}, CONE),
        ({"DSO": 120, "DSD": 300, "dDetector": [0.25, 0.25]}, CONE),
        ({"sid": 120, "sdd": 300, "du": np.float32(0.25), "dv": 7}, CONE),
        ({"sod": 120, "sid": 300, "det_spacing": 0.25}, CONE),
        ({"source_to_axis_cm": 12, "source_to_detector_m": 0.3, "pixel_size_um": 250}, CONE),
        ({"source_origin": 120, "origin_det": 180, "detector_pixel_size": 0.25}, CONE),
        ({"sod_px": 480, "sdd_px": 1200, "pixel_pitch": 0.25}, CONE),
        ({"sod": 12, "magnification": 2.5, "du": 0.025, "distance_unit": "cm"}, CONE),
        ({"sod": 120, "sdd": 300, "effective_pixel_size": 0.1}, CONE),
        ({"sod": 120, "sdd": 300, "detector_width": 14}, (None, 120, 300, True)),
        ({"source_to_axis": 20_000}, (None, 20_000, None, True)),
        ({"source_to_axis_m": 40, "du": 0.25}, (0.25, None, None, False)),
        ({"sod": 120, "du": 0.25, "geometry": "parallel"}, (0.25, None, None, False)),
        ({"sdd": 300, "sample_detector_distance": 300}, NOTHING),
        ({"sod": 0, "pixel_size": np.nan, "sample_type": "pine cone"}, NOTHING),
    ],
)
def test_lengths_under_their_usual_names(tmp_path, stated, expected):
    np.savez(tmp_path / "a.npz", sinogram=SINOGRAM, **stated)
    assert lengths_of(tmp_path / "a.npz") == expected


@pytest.mark.parametrize("struct", ["CtDataFull", "CtDataLimited"])
def test_a_helsinki_struct_gives_the_width_after_binning(tmp_path, struct):
    parameters = {"geometryType": "Cone", "distanceUnit": "mm", "angles": DEGREES / 10}
    parameters |= {"distanceSourceOrigin": 120, "distanceSourceDetector": 300}
    parameters |= {"pixelSize": 0.125, "pixelSizePost": 0.25, "effectivePixelSizePost": 0.1}
    fields = {"type": "2d", "sinogram": SINOGRAM, "parameters": parameters}
    scipy.io.savemat(tmp_path / "a.mat", {struct: fields})
    assert lengths_of(tmp_path / "a.mat") == CONE
    assert open_scan(tmp_path / "a.mat").angle_unit == "degrees"


def test_lengths_in_a_sister_group_and_in_astras_struct(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["scan/values"] = SINOGRAM
        file.create_group("geometry").attrs.update({"sod": 120, "sdd": 300})
        file["geometry/pixel_size"] = 250
        file["geometry/pixel_size"].attrs["units"] = "µm"
    astra = {"type": "fanflat", "DetectorWidth": 0.25, "DetectorCount": 14}
    astra |= {"DistanceOriginSource": 120, "DistanceOriginDetector": 180}
    scipy.io.savemat(tmp_path / "a.mat", {"s": SINOGRAM, "proj_geom": astra})
    assert lengths_of(tmp_path / "a.h5") == CONE
    assert lengths_of(tmp_path / "a.mat") == CONE


def test_a_named_fan_diverges_and_a_helix_is_refused(tmp_path):
    np.savez(tmp_path / "a.npz", sinogram=SINOGRAM, geometry="fan-beam")
    save_mat73(tmp_path / "b.mat", {"s": SINOGRAM, "geometryType": "Cone"})
    zarr.create_array(tmp_path / "a.zarr", data=SINOGRAM, attributes={"beam": "FanBeam"})
    for path in tmp_path.iterdir():
        assert open_scan(path).lengths == Lengths(diverges=True, is_fan=path.stem == "a")
    np.savez(tmp_path / "b.npz", sinogram=SINOGRAM, beam="cone", scan_type="Helical")
    with pytest.raises(SvctError, match="helical scan"):
        open_scan(tmp_path / "b.npz")


def test_tigres_struct_gives_its_mode_and_its_oblong_pixels(tmp_path):
    geo = {"DSO": 120.0, "DSD": 300.0, "dDetector": [[0.25], [0.5]]}
    for mode, expected in (
        ("cone", Lengths(*CONE, aspect=2)),
        ("parallel", Lengths(0.25, is_parallel=True, aspect=2)),
    ):
        scipy.io.savemat(tmp_path / "a.mat", {"proj": STACK, "geo": geo | {"mode": mode}})
        assert open_scan(tmp_path / "a.mat").lengths == expected


@pytest.mark.parametrize(
    ("stated", "is_curved"),
    [
        ({"detector_shape": "Curved"}, True),
        ({"detector/type": "arc"}, True),
        ({"geometry": "equiangular fan"}, True),
        ({"curved_detector": True}, True),
        ({"curved_detector": False, "detector_shape": "flat", "trajectory": "arc"}, False),
    ],
)
def test_a_curved_detector(tmp_path, stated, is_curved):
    np.savez(tmp_path / "a.npz", sinogram=SINOGRAM, sod=120, du=0.25, **stated)
    assert open_scan(tmp_path / "a.npz").lengths.is_curved == is_curved


def state(path, group, lengths):
    with h5py.File(path, "a") as file:
        for name, (value, unit) in lengths.items():
            file[f"{group}/{name}"] = value
            if unit:
                file[f"{group}/{name}"].attrs["units"] = unit


@pytest.mark.parametrize(
    ("source", "unit", "expected"),
    [(-0.12, "microns", CONE), (-55, "um", (0.25, None, None, False)), (-55, None, NOTHING)],
)
def test_nxtomo_gives_distances_from_the_sample(tmp_path, source, unit, expected):
    save_nxtomo(tmp_path / "a.nx", STACK, DEGREES, np.zeros(9, int))
    lengths = {"source/distance": (source, "m"), "detector/distance": ([18.0] * 9, "cm")}
    state(tmp_path / "a.nx", "entry0000/instrument", lengths)
    state(tmp_path / "a.nx", "entry0000/instrument", {"detector/x_pixel_size": (250, unit)})
    assert lengths_of(tmp_path / "a.nx") == expected


def test_data_exchange_gives_the_pixel_behind_its_lens(tmp_path):
    save_data_exchange(tmp_path / "a.h5", STACK, DEGREES)
    lengths = {"detector/pixel_size_x": (6.5, "μm"), "detector/binning_x": (2, None)}
    lengths |= {"detector/pixel_size_y": (6.5, "um"), "detector/binning_y": (4, None)}
    lengths |= {"objective/magnification": (10, None)}
    state(tmp_path / "a.h5", "measurement/instrument", lengths)
    assert lengths_of(tmp_path / "a.h5") == (0.0013, None, None, False)
    assert open_scan(tmp_path / "a.h5").lengths.aspect == 2


@pytest.mark.parametrize(
    ("tags", "width"),
    [
        ({"imagej": True, "resolution": (0.2, 0.2), "metadata": {"unit": "\\u00B5m"}}, 0.005),
        ({"ome": True, "metadata": {"PhysicalSizeX": 5, "PhysicalSizeY": 5}}, 0.005),
        ({"imagej": True, "resolution": (72, 72), "metadata": {"unit": "inch"}}, None),
        ({"imagej": True, "resolution": (2, 2), "metadata": {"unit": "pixel"}}, None),
        ({"resolution": (28.35, 28.35), "resolutionunit": "CENTIMETER"}, None),
    ],
)
def test_a_tiff_states_a_size_only_through_imagej_or_ome(tmp_path, tags, width):
    tifffile.imwrite(tmp_path / "a.tif", STACK, **tags)
    assert lengths_of(tmp_path / "a.tif") == (width, None, None, False)


def test_measured_scans_state_their_lengths(data):
    assert lengths_of(data / "helsinki/htc2022_ta_full.mat") == (0.2, 410.66, 553.74, True)
    assert lengths_of(data / "volumes/walnut_cone.npz") == (0.4, 210.66, 553.74, True)
    assert lengths_of(data / "volumes/HAADF.mrc") == NOTHING
    assert lengths_of(data / "measured/tooth.h5") == NOTHING
