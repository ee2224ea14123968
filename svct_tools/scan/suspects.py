"""What may be wrong with a geometry whose views contradict each other."""

from dataclasses import dataclass, replace

import numpy as np

from svct_tools.physics.geometry import Geometry
from svct_tools.scan.center import estimate_center
from svct_tools.scan.fitting import Fit, Unknown, as_it_is, fit, reversed_sense, stretched
from svct_tools.scan.misfit import Misfit, Views

SUGGESTED, SETTLED = 1.6, 3.0
"""The factors by which a change has to lower the misfit, to be named and to be made."""
_AS_GOOD = 1.25
"""A simpler explanation is preferred unless it leaves this many times the misfit."""
_SIGMAS = 4
_HARMLESS, _HARMLESS_IF_TRUNCATED = 0.0025, 0.01
"""Of the peak. Real scans are off by so much, and the test by more when it cannot see all."""
_SPANS = np.deg2rad([60, 90, 120, 150, 180, 220, 270, 315, 360])
_OTHER_SPAN = 1.45
"""Spans that differ by this factor give plainly different images."""
_CAUSES: tuple[tuple[Unknown, ...], ...] = (("fan",), ("span",), ("fan", "span"))


@dataclass(frozen=True)
class Suspect:
    """Changing the `causes` and the axis gives this fit. With no cause, it is the axis alone."""

    causes: tuple[Unknown, ...]
    found: Fit


def beats(better: Misfit, worse: Misfit, factor: float = 1) -> bool:
    return worse.level > better.level * max(factor, better.chance(_SIGMAS))


def contradict(views: Views, misfit: Misfit) -> bool:
    """Whether the misfit is beyond noise, and large enough to show in an image."""
    harmless = _HARMLESS_IF_TRUNCATED if views.truncated else _HARMLESS
    beyond_noise = misfit.level > views.noise * max(_AS_GOOD, misfit.chance(_SIGMAS))
    return beyond_noise and misfit.smooth_error(views.noise) > harmless * views.peak


def find_suspect(views: Views, geometry: Geometry) -> Suspect:
    """The simplest change that explains about as much as any does."""
    suspects = [Suspect((), fit(views, geometry, ["axis"]))]
    spanned = _best_span(views, geometry)
    for causes in _CAUSES:
        if not contradict(views, suspects[-1].found.misfit):
            break
        start = spanned if "span" in causes else geometry
        suspects.append(Suspect(causes, fit(views, start, ["axis", *causes])))
    least = min(suspect.found.misfit.level for suspect in suspects)
    return next(each for each in suspects if each.found.misfit.level <= _AS_GOOD * least)


def _best_span(views: Views, geometry: Geometry) -> Geometry:
    """The axis and the sense were fitted to a span that may be wrong, so each arc gets its own."""
    tried = [geometry]
    for other in other_spans(geometry):
        center, tolerance = estimate_center(views.sinogram, np.array(other.angles))
        placed = not views.truncated and tolerance < np.inf and 0 <= center <= other.detectors - 1
        tried += either_sense(replace(other, center=center) if placed else other)
    return min(tried, key=lambda other: views.misfit(other).level)


def either_sense(geometry: Geometry) -> list[Geometry]:
    """A parallel beam fits both alike, so it has only its own."""
    return [geometry, reversed_sense(geometry)] if geometry.source else [geometry]


def other_spans(geometry: Geometry) -> list[Geometry]:
    """With its views spread over other arcs."""
    factors = (_SPANS / span_of(geometry)).tolist() if span_of(geometry) else []
    return [stretched(geometry, factor) for factor in factors]


def confirms_span(views: Views, geometry: Geometry) -> bool:
    """Whether no other span fits better, and every very different one fits worse."""
    own, *others = (as_it_is(views, each) for each in (geometry, *other_spans(geometry)))
    for other in others:
        factor = span_of(other.geometry) / span_of(geometry)
        unlike = max(factor, 1 / factor) > _OTHER_SPAN
        if beats(other.misfit, own.misfit, _AS_GOOD):
            return False
        if unlike and other.misfit.level < own.misfit.level * own.misfit.chance(1):
            return False
    return True


def span_of(geometry: Geometry) -> float:
    """From the first view to one step past the last."""
    return float(np.ptp(geometry.angles)) * geometry.views / max(geometry.views - 1, 1)
