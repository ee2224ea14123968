"""Estimate how alike the slices of a stack are, from their sinograms alone.

The correlation between two sinograms at one detector frequency k is the object's at that in-plane
frequency. For slices d apart, it is modelled as (1 + u) exp(−u), with u = k d / anisotropy.
"""

from bisect import bisect
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from svct_tools.physics.acquisition import Acquisition

_ANISOTROPIES = np.geomspace(0.01, 1000, 501)
_MAX_PAIRS, _MAX_VIEWS, _MAX_LAG = 16, 32, 32
_MIN_DETECTORS = 3
_TAPER = 0.1
"""The fraction of the detector that is faded out at each end, where a shadow may be cut off."""
_MIN_SIGNAL = 4.0
"""A frequency counts if the object has this many times the noise's power there."""
_MIN_CYCLES = 4
"""Fewer cycles across the detector describe the outline, which even unrelated objects share."""
_UNRELATED, _NEAR_COPIES = 0.25, 0.9
"""Correlations of neighbours. Between the two, they must exceed that of slices far apart."""
_MIN_EXCESS = 0.15
_MIN_TO_COMPARE = 6
"""With fewer slices, none is far from another."""


class _Pairs(NamedTuple):
    """For each pair of slices and each frequency, the cross power and mean power without noise."""

    distances: np.ndarray
    cross: np.ndarray
    power: np.ndarray


class _Spectra:
    """The spectra along the detector of a few pairs of slices, spread through the stack."""

    def __init__(
        self,
        read: Callable[[int], np.ndarray],
        positions: np.ndarray,
        noise: float,
        capped: bool = True,
    ) -> None:
        self.positions, self._rows = np.unique(positions, return_index=True)
        self._spectrum = cache(lambda place: _spectrum(read(int(self._rows[place]))))
        self.frequencies = 2 * np.pi * np.fft.rfftfreq(read(0).shape[1] - 1)[1:]
        self._floor = (2 * noise * np.sin(self.frequencies / 2)) ** 2
        some = np.stack([self._spectrum(i) for i in self._firsts(1)])
        self._views = _view_weights(some) if capped else np.full(some.shape[1], 1 / some.shape[1])
        self.neighbours = self.pairs(1)
        self.weights = _weights(self.neighbours.power.mean(0) > _MIN_SIGNAL * self._floor)

    def _firsts(self, lag: int) -> np.ndarray:
        last = len(self.positions) - lag - 1
        return np.unique(np.linspace(0, last, _MAX_PAIRS).round().astype(int))

    def pairs(self, lag: int) -> _Pairs:
        firsts = self._firsts(lag)
        a, b = (np.stack([self._spectrum(i) for i in side]) for side in (firsts, firsts + lag))
        return _Pairs(
            self.positions[firsts + lag] - self.positions[firsts],
            self._views @ (a * b.conj()).real,
            self._views @ (np.abs(a) ** 2 + np.abs(b) ** 2) / 2 - self._floor,
        )

    def correlation(self, pairs: _Pairs) -> float:
        """One minus the power of the pairs' differences, relative to the object's power."""
        used = self.weights > 0
        each = (pairs.power - pairs.cross).mean(0)[used] / self.neighbours.power.mean(0)[used]
        return 1 - float(np.average(each, weights=self.weights[used]))

    def expected(self, pairs: _Pairs, anisotropy: float) -> float:
        """The correlation that the model gives these pairs at this anisotropy."""
        u = pairs.distances[:, None] * self.frequencies / anisotropy
        return self.correlation(pairs._replace(cross=pairs.power * (1 + u) * np.exp(-u)))


def find_likeness(
    read: Callable[[int], np.ndarray], positions: np.ndarray, acquisition: Acquisition
) -> tuple[float | None, float]:
    """The anisotropy and the constant fraction of the sinograms that `read` gives."""
    white = (acquisition.sigma_y or 0.0) * (1 - acquisition.smooth_share) ** 0.5
    anisotropy = find_anisotropy(read, positions, white)
    if anisotropy is None or not acquisition.separable:
        return anisotropy, 0
    return anisotropy, find_constant_fraction(read, positions, white, anisotropy)


def find_anisotropy(
    read: Callable[[int], np.ndarray], positions: np.ndarray, noise: float
) -> float | None:
    """How much longer features are along the axis than across it, or None for unrelated slices.

    `read` gives a sinogram, and `noise` is the level of its white noise.
    """
    if np.ptp(positions) == 0 or read(0).shape[1] < _MIN_DETECTORS:
        return None
    spectra = _Spectra(read, positions, noise)
    if not (spectra.weights.any() and _are_related(spectra)):
        return None
    # Near copies differ by little more than their noise, so an error in its level would decide.
    lag, pairs, most = 1, spectra.neighbours, min(_MAX_LAG, len(spectra.positions) // 2)
    while spectra.correlation(pairs) > _NEAR_COPIES and (lag := 2 * lag) <= most:
        pairs = spectra.pairs(lag)
    return _fit(spectra, pairs)


def find_constant_fraction(
    read: Callable[[int], np.ndarray], positions: np.ndarray, noise: float, anisotropy: float
) -> float:
    """The fraction of the detail that runs through the whole stack, as a couch or holder does."""
    spectra = _Spectra(read, positions, noise, capped=False)
    if len(spectra.positions) < _MIN_TO_COMPARE or not spectra.weights.any():
        return 0.0
    far = spectra.pairs(len(spectra.positions) // 2)
    found, expected = spectra.correlation(far), spectra.expected(far, anisotropy)
    if expected > _NEAR_COPIES:
        return 0.0
    return round(float(np.clip((found - expected) / (1 - expected), 0, _NEAR_COPIES)), 2)


def _spectrum(sinogram: np.ndarray) -> np.ndarray:
    """The spectrum of the differences along the detector, which is flatter and so leaks less."""
    slopes = np.diff(sinogram[:: -(-len(sinogram) // _MAX_VIEWS)].astype(float))
    along = (np.arange(slopes.shape[1]) + 0.5) / slopes.shape[1]
    taper = np.sin(np.pi / 2 * np.minimum(np.minimum(along, 1 - along) / _TAPER, 1)) ** 2
    return np.fft.rfft(slopes * taper / np.linalg.norm(taper))[:, 1:]


def _view_weights(spectra: np.ndarray) -> np.ndarray:
    """A view along a flat face, such as a patient's couch, counts no more than a usual one."""
    power = (np.abs(spectra) ** 2).mean((0, 2))
    usual = np.median(power) or 1.0
    weights = usual / np.maximum(power, usual)
    return weights / weights.sum()


def _weights(clear: np.ndarray) -> np.ndarray:
    """Each octave counts alike, at the frequencies that are `clear` of the noise."""
    cycles = np.arange(1, len(clear) + 1)
    detail = clear & (cycles >= _MIN_CYCLES)
    return (detail if detail.any() else clear) / cycles


def _are_related(spectra: _Spectra) -> bool:
    count, least = len(spectra.positions), _UNRELATED
    if count >= _MIN_TO_COMPARE:
        common = spectra.correlation(spectra.pairs(count // 2))
        least = min(max(common + _MIN_EXCESS, _UNRELATED), _NEAR_COPIES)
    return spectra.correlation(spectra.neighbours) > least


def _fit(spectra: _Spectra, pairs: _Pairs) -> float:
    """The anisotropy that gives these pairs the correlation that they have, to two digits."""
    expected = partial(spectra.expected, pairs)
    index = bisect(_ANISOTROPIES[:-1], spectra.correlation(pairs), key=expected)
    return float(f"{_ANISOTROPIES[index]:.2g}")
