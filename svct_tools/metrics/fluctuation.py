"""Samples of the standard deviation over time, from the posterior samples of each frame.

A frame's samples agree on what its views show, and differ by a variance U in what they leave open.
The variance over time is that of the part which is shown, plus as much of U as really changes.

A steady flow has a U too, and none of that changes. So U counts only as far as it exceeds that of
the mean flow, sampled at one frame's noise. No view measures how much really changes, so each
sample departs from that guess by its own multiple of U, with a standard deviation of one.
"""

from collections.abc import Iterable

import numpy as np
from scipy.ndimage import gaussian_filter

POOLING = (
    2.0  # The pixels over which two noisy maps of variance are pooled before they are compared.
)


def rms_samples(
    frames: Iterable[np.ndarray], steady: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Each frame is (slices, samples, H, W). The result has the shape of `steady`.

    `steady` has the samples of the mean flow. Only one frame is held at a time.
    """
    wanted, count = steady.shape[1], 0
    sums, squares = np.zeros((2, *steady.shape))
    unseen = np.zeros_like(sums[:, :1])
    for frame in frames:
        count, drawn, mean = count + 1, frame.shape[1], frame.mean(1, float, keepdims=True)
        deviations = (frame - mean) / max(drawn - 1, 1) ** 0.5
        # Random mixtures of a few samples stand in for as many new ones as are wanted.
        mixed = mean + np.einsum("wd,sdyx->swyx", rng.standard_normal((wanted, drawn)), deviations)
        sums += mixed
        squares += mixed**2
        unseen += np.square(deviations).sum(1, keepdims=True)
    unseen /= count
    shown = squares / count - (sums / count) ** 2 - unseen * (1 + 1 / drawn) * (1 - 1 / count)
    of_steady, of_frames = (
        gaussian_filter(variance, POOLING, axes=(-2, -1))
        for variance in (steady.var(1, float, ddof=int(wanted > 1), keepdims=True), unseen)
    )
    changing = unseen * (1 - of_steady / of_frames.clip(np.finfo(float).tiny)).clip(0)
    # An exponential distribution, since far more may change than was guessed, but not far less.
    multiples = -np.log((rng.permutation(wanted) + 0.5) / wanted)
    doubt = (multiples - multiples.mean())[:, None, None] * unseen
    return np.sqrt((shown + changing + doubt).clip(0)).astype(np.float32)
