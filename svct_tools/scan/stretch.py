"""How alike the slices of a stack are, from their sinograms alone.

The correlation between two slices' readings at one detector frequency k is the object's at that
in-plane frequency. For slices d apart it is taken to be (1 + u) exp(−u), with u = k d / stretch.
"""

from bisect import bisect
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

_STRETCHES = np.geomspace(0.01, 1000, 501)
_MOST_PAIRS, _MOST_VIEWS, _MOST_LAG = 16, 32, 32
_FEWEST_DETECTORS = 3
_TAPER = 0.1
"""Of the detector at each end, where a shadow may be cut off."""
_LEAST_SIGNAL = 4.0
"""The object's power over the noise's, at a frequency that counts."""
_LEAST_CYCLES = 4
"""Across the detector. Below this lies the outline, which even unrelated objects share."""
_UNRELATED, _NEAR_COPIES = 0.25, 0.9
"""Correlations of neighbours. Between the two, they must exceed that of slices far apart."""
_LEAST_EXCESS = 0.15
_FEWEST_TO_COMPARE = 6
"""With fewer slices, none is far from another."""


class _Pairs(NamedTuple):
    """By pair and frequency, the object's share of their product and of their mean power."""

    distances: np.ndarray
    cross: np.ndarray
    power: np.ndarray


class _Spectra:
    """Those of a few slices, in pairs that are spread through the stack."""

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
        self.weights = _weights(self.neighbours.power.mean(0) > _LEAST_SIGNAL * self._floor)

    def _firsts(self, lag: int) -> np.ndarray:
        last = len(self.positions) - lag - 1
        return np.unique(np.linspace(0, last, _MOST_PAIRS).round().astype(int))

    def pairs(self, lag: int) -> _Pairs:
        firsts = self._firsts(lag)
        a, b = (np.stack([self._spectrum(i) for i in side]) for side in (firsts, firsts + lag))
        return _Pairs(
            self.positions[firsts + lag] - self.positions[firsts],
            self._views @ (a * b.conj()).real,
            self._views @ (np.abs(a) ** 2 + np.abs(b) ** 2) / 2 - self._floor,
        )

    def correlation(self, pairs: _Pairs) -> float:
        """One less the power of their differences, over that which is known to be clear."""
        used = self.weights > 0
        each = (pairs.power - pairs.cross).mean(0)[used] / self.neighbours.power.mean(0)[used]
        return 1 - float(np.average(each, weights=self.weights[used]))

    def expected(self, pairs: _Pairs, stretch: float) -> float:
        """Their correlation, if this stretch were all that ties them."""
        u = pairs.distances[:, None] * self.frequencies / stretch
        return self.correlation(pairs._replace(cross=pairs.power * (1 + u) * np.exp(-u)))


def find_stretch(
    read: Callable[[int], np.ndarray], positions: np.ndarray, noise: float
) -> float | None:
    """None if the slices are unrelated. `read` gives a sinogram, and `noise` is its white noise."""
    if np.ptp(positions) == 0 or read(0).shape[1] < _FEWEST_DETECTORS:
        return None
    spectra = _Spectra(read, positions, noise)
    if not (spectra.weights.any() and _are_related(spectra)):
        return None
    # Near copies differ by little more than their noise, so an error in its level would decide.
    lag, pairs, most = 1, spectra.neighbours, min(_MOST_LAG, len(spectra.positions) // 2)
    while spectra.correlation(pairs) > _NEAR_COPIES and (lag := 2 * lag) <= most:
        pairs = spectra.pairs(lag)
    return _fit(spectra, pairs)


def find_steady_share(
    read: Callable[[int], np.ndarray], positions: np.ndarray, noise: float, stretch: float
) -> float:
    """Of the detail, what runs through the whole stack, as a couch or a holder does."""
    spectra = _Spectra(read, positions, noise, capped=False)
    if len(spectra.positions) < _FEWEST_TO_COMPARE or not spectra.weights.any():
        return 0.0
    far = spectra.pairs(len(spectra.positions) // 2)
    found, expected = spectra.correlation(far), spectra.expected(far, stretch)
    if expected > _NEAR_COPIES:
        return 0.0
    return round(float(np.clip((found - expected) / (1 - expected), 0, _NEAR_COPIES)), 2)


def _spectrum(sinogram: np.ndarray) -> np.ndarray:
    """Of the differences along the detector, whose flatter spectrum leaks less."""
    slopes = np.diff(sinogram[:: -(-len(sinogram) // _MOST_VIEWS)].astype(float))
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
    detail = clear & (cycles >= _LEAST_CYCLES)
    return (detail if detail.any() else clear) / cycles


def _are_related(spectra: _Spectra) -> bool:
    count, least = len(spectra.positions), _UNRELATED
    if count >= _FEWEST_TO_COMPARE:
        common = spectra.correlation(spectra.pairs(count // 2))
        least = min(max(common + _LEAST_EXCESS, _UNRELATED), _NEAR_COPIES)
    return spectra.correlation(spectra.neighbours) > least


def _fit(spectra: _Spectra, pairs: _Pairs) -> float:
    """The stretch that gives these pairs the correlation that they have, to two digits."""
    expected = partial(spectra.expected, pairs)
    index = bisect(_STRETCHES[:-1], spectra.correlation(pairs), key=expected)
    return float(f"{_STRETCHES[index]:.2g}")
