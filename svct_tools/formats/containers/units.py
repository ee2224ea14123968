"""Units of length, as files spell them."""

import math
import re
import unicodedata

_SPELLINGS = {
    1e3: "m meter metre",
    10.0: "cm centimeter centimetre",
    1.0: "mm millimeter millimetre",
    # ImageJ writes the micro sign as an escape.
    1e-3: r"um μm \u00b5m micron micrometer micrometre",
    1e-6: "nm nanometer nanometre",
    1e-7: r"å \u00c5 angstrom ångström",
}
_MILLIMETRES = {name: size for size, names in _SPELLINGS.items() for name in names.split()}


def millimetres_in(unit: str) -> float | None:
    """The size of a metric unit. Inches are left out: they come from a printer's dots per inch."""
    name = unicodedata.normalize("NFKC", unit).strip().lower()
    return _MILLIMETRES.get(name) or _MILLIMETRES.get(re.sub(r"(?<=\w{4})s$", "", name))


def square_pixel(width: float, height: float, unit: str) -> float | None:
    """A pixel's side in mm. Either side may lie along the detector, so they have to be equal."""
    size = millimetres_in(unit)
    is_square = 0 < width < math.inf and math.isclose(width, height, rel_tol=1e-3)
    return width * size if is_square and size else None
