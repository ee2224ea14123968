"""The angles of a scan that states none."""

import numpy as np

from svct_tools.scan.findings import Notes
from svct_tools.scan.measures import centroids, harmonic_residual, has_mass

_MIN_VIEWS = 5
_CLEAR_WIN = 1.5
"""The ratio of misfits below which two guesses count as equally good."""
_LUCK_OF_VIEWS = 20
"""Over the number of views, what chance may add to that ratio."""
_MISFIT_FLOOR = 1e-3
"""In pixels, so that rounding does not choose between two perfect fits."""
_NEAR_SPANS, _OTHER_SPANS = (0.85, 1.15), (1 / 3, 1 / 2, 2 / 3, 3 / 2, 2)
"""Factors of a span that must not fit better, and that must fit clearly worse."""


def find_turn(sinogram: np.ndarray, views: np.ndarray, total: int, notes: Notes) -> float:
    """The angle between consecutive views of the file, of which `sinogram` holds `views`.

    Views are taken as evenly spaced over a half or a full turn, with or without its end.
    """
    half, full = np.pi / total, 2 * np.pi / total
    doubt = "The data does not show whether the scan is a half or a full turn. Give --angles."
    if len(views) < _MIN_VIEWS or not has_mass(sinogram):
        notes.warn(doubt if total > 1 else None)
        return half

    def misfit(step: float) -> float:
        return _moment_misfit(sinogram, views * step)

    # With few views a wrong guess can fit by chance, so it has to win by more.
    margin = _CLEAR_WIN + _LUCK_OF_VIEWS / len(views)
    open_and_closed = [(step, step * total / (total - 1)) for step in (half, full)]
    half, full = (b if margin * misfit(b) < misfit(a) else a for a, b in open_and_closed)
    if margin * misfit(full) < misfit(half):
        return full
    if misfit(full) < _CLEAR_WIN * misfit(half):
        notes.warn(doubt)
    return half


def moments_confirm(sinogram: np.ndarray, angles: np.ndarray) -> bool:
    """Whether the centroids and widths single out this span. An overhang hardly moves them."""
    if len(angles) < _MIN_VIEWS or not has_mass(sinogram):
        return False
    own = _moment_misfit(sinogram, angles)
    near, other = (
        min(_moment_misfit(sinogram, factor * angles) for factor in factors)
        for factors in (_NEAR_SPANS, _OTHER_SPANS)
    )
    return own < near and _CLEAR_WIN * own < other


def _moment_misfit(sinogram: np.ndarray, angles: np.ndarray) -> float:
    """How far, in pixels, the views' centroids and widths are from those of any one object."""
    centroid = centroids(sinogram)
    distance = np.arange(sinogram.shape[1]) - centroid[:, None]
    variance = (sinogram * distance**2).sum(axis=1) / sinogram.sum(axis=1)
    orbit = np.column_stack([np.ones_like(angles), np.cos(angles), np.sin(angles)])
    shift = centroid - orbit @ np.linalg.lstsq(orbit, centroid, rcond=None)[0]
    stretch = harmonic_residual(variance, angles, 2)[0] / (2 * np.sqrt(abs(variance.mean()) + 1))
    return float(np.sqrt(np.mean(shift**2 + stretch**2))) + _MISFIT_FLOOR
