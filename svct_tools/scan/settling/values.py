"""What a file's numbers may be: counts, line integrals or deflections."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from svct_tools.errors import SvctError
from svct_tools.scan.corrections.normalise import level_at_ends
from svct_tools.scan.corrections.phase import refuse_wrapped
from svct_tools.scan.judge import UNLIKELY, UNUSUAL, USUAL
from svct_tools.scan.measures import EXTREMES, end_blocks, is_negative, white_noise
from svct_tools.scan.options import Values
from svct_tools.scan.stack import Stack

_END, _NEAR_ZERO = 0.03, 0.05
_LOWEST_COUNTS = -0.1
"""Of the open beam. Subtracting darks takes counts a little below zero, but no further."""
_MANY_COUNTS, _NEAR_ONE = 100, 0.1
"""Ends that read this much, or so nearly 1, are usual for counts and for transmission."""
_DEEP = 2 / 3
"""Of the open beam."""
_MOSTLY_LIT = 0.8
"""Of the brightest values. Slits or vignetting leave three quarters of a beam this bright."""
_SMOOTHING, _SIGMAS, _BALANCED = 3, 2, 0.2


def possible_values(stack: Stack) -> list[tuple[Stack, float]]:
    """The stack as read in each way that shows an object, with the doubt of that."""

    def read_as(values: Values) -> Stack:
        return replace(stack, corrections=replace(stack.corrections, values=values))

    raw = stack.frames.raw
    stated = stack.corrections.options.values or (None if raw.flats is None else "counts")
    usual = read_as(stated or "integrals")
    if not usual.probes:
        raise SvctError(
            f"Read as {usual.corrections.values}, {raw.name} shows no object in most views. "
            "Check --values and --dead, and any flats and darks."
        )
    if stated:
        return [(usual, USUAL)]
    for first in usual.probes:
        refuse_wrapped(np.nan_to_num(usual.instants[0].frames.row(first).values), is_phase=False)
    if _sums_to_zero(usual.total.sinogram):
        return [(usual, USUAL), (read_as("deflections"), USUAL)]
    counts = read_as("counts")
    doubts = _doubts_of_counts(counts)
    return [(counts, doubts[0]), (usual, doubts[1])] if doubts else [(usual, USUAL)]


def _doubts_of_counts(counts: Stack) -> tuple[float, float] | None:
    """The doubts of counts and of line integrals, or None if the numbers cannot be counts."""
    rows = [counts.frames.row(first) for first in counts.probed]
    raw = np.vstack([row.values - (0 if row.darks is None else row.darks.mean(0)) for row in rows])
    whole = (raw == np.round(raw))[np.isfinite(raw)].all() or rows[0].darks is not None
    if counts.frames.raw.series or counts.corrections.options.has_rig:
        raw = _evenly_exposed(raw.reshape(len(rows), -1, raw.shape[1])).reshape(raw.shape)
    known, beam = raw[np.isfinite(raw)], level_at_ends(raw)
    ends = np.median(end_blocks(np.nan_to_num(raw, nan=np.median(known)), _END), axis=(0, 2))
    low, high = np.quantile(known, EXTREMES)
    # An end that reads about zero is the air of line integrals, unless it is a camera's margin.
    if not low > _LOWEST_COUNTS * beam or (ends.min() < _NEAR_ZERO * high and not whole):
        return None
    if not counts.probes or not _absorbs(counts.total.sinogram):
        return None
    like_counts = whole or beam > _MANY_COUNTS or abs(beam - 1) < _NEAR_ONE
    if known.clip(low, high).mean() < ends.mean():
        # A negative object that comes near zero, but nowhere passes it, would be a coincidence.
        return USUAL, UNLIKELY if like_counts else UNUSUAL if low < _DEEP * beam else USUAL
    lit = np.quantile(np.nan_to_num([probe.beam for probe in counts.probes.values()]), 0.25)
    return (USUAL if like_counts else UNLIKELY, USUAL) if lit > _MOSTLY_LIT * high else None


def _evenly_exposed(raw: np.ndarray) -> np.ndarray:
    """Rows (rows, cameras, pixels) as if all cameras had one open beam, if each of them has one."""
    beams = np.array([*map(level_at_ends, raw.swapaxes(0, 1))])
    lit = beams > _NEAR_ZERO * np.nan_to_num(raw).max(axis=(0, 2))
    return raw * (np.median(beams) / beams)[:, None] if lit.all() else raw


def _absorbs(sinogram: np.ndarray) -> bool:
    smooth = ndimage.uniform_filter1d(sinogram, _SMOOTHING)
    return not is_negative(smooth) and smooth.max() > _SIGMAS * white_noise(sinogram)


def _sums_to_zero(sinogram: np.ndarray) -> bool:
    """Whether every view has as much below zero as above it, as a derivative has."""
    smooth = ndimage.uniform_filter1d(sinogram, _SMOOTHING)
    strong = np.where(np.abs(smooth) > _SIGMAS * white_noise(sinogram), smooth, 0)
    return bool((np.abs(strong.sum(axis=1)) < _BALANCED * np.abs(strong).sum(axis=1)).all())
