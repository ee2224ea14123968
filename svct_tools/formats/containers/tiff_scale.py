"""The size of a TIFF's pixels, where it is a measurement and not a hint for printing."""

import math
from typing import Any
from xml.etree import ElementTree

from svct_tools.formats.containers.units import millimetres_in


def find_pixel_size(tiff: Any) -> float | None:
    """In mm, from ImageJ's or OME's metadata. Either side may lie along the detector, so only a
    square pixel has one width."""
    try:
        width, height, unit = _from_ome(tiff) if tiff.is_ome else _from_imagej(tiff)
    except (KeyError, ValueError, ZeroDivisionError, ElementTree.ParseError):
        return None
    known = 0 < width < math.inf and math.isclose(width, height, rel_tol=1e-3)
    size = millimetres_in(unit)
    return width * size if known and size else None


def _from_imagej(tiff: Any) -> tuple[float, float, str]:
    unit = str((tiff.imagej_metadata or {})["unit"])
    across, down = (tiff.pages[0].tags[f"{side}Resolution"].value for side in "XY")
    return across[1] / across[0], down[1] / down[0], unit


def _from_ome(tiff: Any) -> tuple[float, float, str]:
    pixels = ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels")
    stated = {} if pixels is None else pixels.attrib
    width, height = (float(stated[f"PhysicalSize{side}"]) for side in "XY")
    return width, height, stated.get("PhysicalSizeXUnit", "um")
