"""From samples to a metrics record, in two steps so that images can be streamed.

`score_sinogram` reduces one sinogram's samples to a few numbers, and `summarise` reduces any
list of those to the figures of a record, under their JSON names.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from svct_tools.metrics import fidelity, verdict
from svct_tools.metrics.calibration import (
    BLOCKS,
    Check,
    calibrate,
    can_reject,
    crps,
    member_statistics,
    spread_skill_key,
)
from svct_tools.metrics.estimate import error_parts, mean_estimate

Record = dict[str, Any]
# The figures that each sinogram has.
AVERAGED = ("psnr", "ssim", "psnr_of_mean", "nmc", "crps")


class Measured(NamedTuple):
    """One sinogram y (views, detectors), its noise, and Hx̂ (K, views, detectors)."""

    sinogram: Tensor
    sigma_y: float | Tensor
    projections: Tensor


@dataclass(slots=True)
class Score:
    """One sinogram's figures, averaged over those of its samples that did not diverge."""

    diverged: list[bool]
    psnr: float | None = None
    ssim: float | None = None
    psnr_of_mean: float | None = None
    nmc: float | None = None
    crps: float | None = None
    energy_distance: float | None = None
    measurements: int = 0
    members: Tensor | None = None
    patient: int = 0


def score_sinogram(
    samples: Tensor,
    truth: Tensor | None,
    measured: Measured | None,
    scale: float = 1.0,
    seed: int = 0,
) -> Score:
    """Score the samples (K, H, W) of one sinogram against its truth (H, W) and its data.

    `scale` is the images' nominal top value, against which divergence is judged.
    """
    sinogram = measured.sinogram if measured else None
    diverged = fidelity.diverged(samples, scale, truth, sinogram)
    score, sound = Score(diverged.tolist()), samples[~diverged]
    if not len(sound):
        return score
    if measured and (sigma := torch.as_tensor(measured.sigma_y)).min() > 0:
        fits = fidelity.nmc(measured.projections[~diverged], measured.sinogram, measured.sigma_y)
        score.nmc = fits.mean().item()
        score.measurements = int(sigma.expand_as(measured.sinogram).isfinite().sum())
    if truth is not None:
        score.psnr = fidelity.psnr(sound, truth).mean().item()
        score.psnr_of_mean = fidelity.psnr(sound.double().mean(0), truth).item()
        if min(truth.shape) >= fidelity.SSIM_WINDOW:
            score.ssim = fidelity.ssim(sound, truth).mean().item()
        if len(sound) == len(samples) > 1:
            score.members = member_statistics(samples, truth, seed)
            score.crps = crps(samples, truth).item()
    return score


def summarise(scores: Sequence[Score], seed: int = 0) -> Record:
    """The figures for a set of sinograms. `unavailable` says why a figure is null."""
    samples = len(scores[0].diverged)
    diverged = sum(sum(score.diverged) for score in scores)
    record: Record = {"n": len(scores), "samples": samples, "diverged": diverged}
    unavailable: dict[str, str] = {}
    patients, parts = [score.patient for score in scores], {}

    for key in AVERAGED:
        if key == "crps" and samples == 1:
            continue
        rows = [row for row, score in enumerate(scores) if getattr(score, key) is not None]
        values = torch.tensor([getattr(scores[row], key) for row in rows], dtype=torch.double)
        record[key] = record[f"{key}_se"] = None
        if math.inf in values:
            unavailable[key] = "infinite, because an image equals its truth"
        elif rows:
            record[key], record[f"{key}_se"] = mean_estimate(values, [patients[r] for r in rows])
            parts[key] = error_parts(values, rows, patients)
        elif diverged == len(scores) * samples:
            unavailable[key] = "every sample diverged"

    nmc = None
    if record["nmc"] is not None:
        measurements = sum(score.measurements for score in scores)
        nmc = Check(record["nmc"], *fidelity.nmc_range(measurements, verdict.NMC_FALSE_ALARM))
    record["nmc_range"] = [nmc.low, nmc.high] if nmc else None

    if samples > 1:
        members = [score.members for score in scores if score.members is not None]
        rows = [row for row, score in enumerate(scores) if score.members is not None]
        figures, influences = _calibration_figures(members, [patients[r] for r in rows], nmc, seed)
        record |= figures
        parts |= {key: error_parts(values, rows, patients) for key, values in influences.items()}
        if diverged:
            record |= {"verdict": verdict.NOT_FITTING, "verdict_scale": None}
            record["failed"].append("diverged")
            if not members:
                unavailable["spread_skill"] = "every sinogram has a sample that diverged"
        elif record["verdict"] == verdict.CONSISTENT and not can_reject(
            len(members), samples, verdict.CALIBRATION_FALSE_ALARM
        ):
            record["verdict"] = None
            unavailable["verdict"] = "too few sinograms for any spread to fail"
    return record | {"error_parts": parts, "unavailable": unavailable}


def _calibration_figures(
    members: list[Tensor], patients: list[int], nmc: Check | None, seed: int
) -> tuple[Record, dict[str, Tensor]]:
    """The figures, and each sinogram's influence on those that have a standard error."""
    record: Record = dict.fromkeys([*map(spread_skill_key, BLOCKS), "verdict", "verdict_scale"])
    if not members:
        return record | {"failed": []}, {}
    result = calibrate(torch.stack(members), verdict.CALIBRATION_FALSE_ALARM, seed, patients)
    for key, check in result.checks.items():
        record[key], *record[f"{key}_range"] = check
    record["verdict"], record["verdict_scale"] = verdict.verdict(result, nmc)
    record |= {
        **{f"{key}_se": se for key, se in result.standard_errors.items()},
        "tarp_curve": result.tarp_curve,
        "rank_histogram": [check.value for check in result.rank_histogram],
        "rank_histogram_range": [[check.low, check.high] for check in result.rank_histogram],
        "failed": verdict.failed_checks(result, nmc),
    }
    return record, result.influences
