"""What a file's numbers may be: counts, line integrals or deflections."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from svct_tools.errors import SvctError
from svct_tools.scan.corrections.normalise import level_at_ends
from svct_tools.scan.judge import UNLIKELY, UNUSUAL, USUAL
from svct_tools.scan.measures import EXTREMES, end_blocks, is_negative, white_noise
from svct_tools.scan.options import Values
from svct_tools.scan.stack import Stack

_END = 0.03
_LOWEST_COUNTS = -0.1
"""Of the open beam. Subtracting darks takes counts a little below zero, but no further."""
_MANY_COUNTS, _NEAR_ONE = 100, 0.1
"""Ends that read this much, or so nearly 1, are usual for counts and for transmission."""
_DEEP = 2 / 3
_MOSTLY_LIT = 0.8
"""Of the brightest values. Slits or vignetting leave three quarters of a beam this bright."""
_SMOOTHING, _SIGMAS, _BALANCED = 3, 2, 0.2


def possible_values(stack: Stack) -> list[tuple[Stack, float]]:
    """The stack as read in each way that shows an object, with the doubt of that."""

    def read_as(values: Values) -> Stack:
        return replace(stack, corrections=replace(stack.corrections, values=values))

    stated = stack.corrections.options.values or (
        "counts" if stack.frames.raw.flats is not None else None
    )
    usual = read_as(stated or "integrals")
    if not usual.probes:
        raise SvctError(
            f"Read as {usual.corrections.values}, {stack.frames.raw.name} shows no object in most "
            "views. Check --values and --dead, and any flats and darks."
        )
    if stated:
        return [(usual, USUAL)]
    if _sums_to_zero(usual.total.sinogram):
        return [(usual, USUAL), (read_as("deflections"), USUAL)]
    rows = map(stack.frames.row, usual.probes)
    raw = np.vstack([row.values - (0 if row.darks is None else row.darks.mean(0)) for row in rows])
    known, ends = raw[np.isfinite(raw)], level_at_ends(raw)
    low, high = np.quantile(known, EXTREMES)
    counts, darkens = (
        read_as("counts"),
        known.clip(low, high).mean() < np.nanmedian(end_blocks(raw, _END)),
    )
    if not low > _LOWEST_COUNTS * ends or not counts.probes or not _absorbs(counts.total.sinogram):
        return [(usual, USUAL)]
    beam = np.nan_to_num([probe.beam for probe in counts.probes.values()])
    if not darkens and np.quantile(beam, 0.25) < _MOSTLY_LIT * high:
        return [(usual, USUAL)]
    whole = (known == np.round(known)).all() or stack.frames.raw.darks is not None
    like_counts = whole or ends > _MANY_COUNTS or abs(ends - 1) < _NEAR_ONE
    # A negative object that comes near zero, but nowhere passes it, would be a coincidence.
    doubt = UNLIKELY if like_counts else UNUSUAL if low < _DEEP * ends else USUAL
    return [
        (counts, USUAL if darkens or like_counts else UNLIKELY),
        (usual, doubt if darkens else USUAL),
    ]


def _absorbs(sinogram: np.ndarray) -> bool:
    smooth = ndimage.uniform_filter1d(sinogram, _SMOOTHING)
    return not is_negative(smooth) and smooth.max() > _SIGMAS * white_noise(sinogram)


def _sums_to_zero(sinogram: np.ndarray) -> bool:
    """Whether every view has as much below zero as above it, as a derivative has."""
    smooth = ndimage.uniform_filter1d(sinogram, _SMOOTHING)
    strong = np.where(np.abs(smooth) > _SIGMAS * white_noise(sinogram), smooth, 0)
    return bool((np.abs(strong.sum(axis=1)) < _BALANCED * np.abs(strong).sum(axis=1)).all())
