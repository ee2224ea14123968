"""Reconstructions -> metrics records."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import torch

from svct_tools.console import caution, is_leader, warn
from svct_tools.data.comparison import Comparison
from svct_tools.data.sinograms import TOO_THIN
from svct_tools.errors import SvctError
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.metrics.features import Features, NoWeights
from svct_tools.jobs.metrics.labels import circumstances, labels
from svct_tools.jobs.metrics.scoring import score_each
from svct_tools.metrics.distances import Distance, frechet_distance
from svct_tools.metrics.estimate import error_parts
from svct_tools.metrics.extractors import EXTRACTORS
from svct_tools.metrics.scores import AVERAGED, Record, summarise
from svct_tools.report.records import COSTS
from svct_tools.store.cost import cost_of_a_row

NO_TRUTH = "needs the truth; give --truth"


def metrics(
    comparisons: Sequence[Comparison],
    extractors: Sequence[str],
    weights: Path | None,
    seed: int,
    hardware: Hardware,
) -> Iterator[Record]:
    """A record for each comparison, followed by one for each of its groups.

    Under torchrun the records come from rank 0, and the other ranks only extract features.
    """
    if weights is not None and not weights.is_dir():
        raise SvctError(f"--weights {weights} is not a folder.")
    features = [Features(name, weights, hardware) for name in dict.fromkeys(extractors)]
    if not is_leader():
        _extract(comparisons, features)
        return
    warned: set[str] = set()
    for comparison in comparisons:
        scores = score_each(comparison, seed, hardware)
        for group, rows in [(None, list(range(len(scores)))), *comparison.groups.items()]:
            record = labels(comparison, group) | summarise([scores[row] for row in rows], seed)
            unavailable = record.pop("unavailable") | _missing_inputs(comparison)
            parts = record.pop("error_parts")
            record |= {key: None for one in EXTRACTORS.values() for key in one.distances}
            places = [at for at, row in enumerate(rows) if not scores[row].diverged[0]]
            sound, patients = [rows[at] for at in places], [scores[row].patient for row in rows]
            for one in features:
                distances, reasons = _distances(comparison, one, sound, hardware.device())
                unavailable |= reasons
                for key, distance in distances.items():
                    record |= _as_figures(key, distance)
                    parts[key] = error_parts(distance.influence, places, patients)
            if group is None:
                for tell, message in _warnings(record):
                    if message not in warned:
                        warned.add(message)
                        tell(message)
            record |= circumstances(comparison) | _cost(comparison)
            yield record | {"unavailable": unavailable, "error_parts": parts}


def per_image(comparisons: Sequence[Comparison], hardware: Hardware) -> Iterator[Record]:
    """A record for each sinogram, with its figures averaged over its samples."""
    for comparison in comparisons if is_leader() else ():
        group_of = {row: group for group, rows in comparison.groups.items() for row in rows}
        for row, score in enumerate(score_each(comparison, 0, hardware)):
            figures = {key: getattr(score, key) for key in AVERAGED}
            figures = {key: None if value == math.inf else value for key, value in figures.items()}
            item = {"item": row, "diverged": sum(score.diverged)}
            yield labels(comparison, group_of.get(row)) | item | figures


def _cost(comparison: Comparison) -> Record:
    """The cost of one sample, if the store recorded it."""
    array = comparison.reconstructions
    spent = cost_of_a_row(array.path)
    return {key: spent[key] / array.shape[1] if key in spent else None for key in COSTS}


def _extract(comparisons: Sequence[Comparison], features: Sequence[Features]) -> None:
    for comparison in comparisons:
        if comparison.truth is not None:
            for one in features:
                with suppress(NoWeights):  # rank 0 reports it
                    one.extract(comparison.reconstructions)
                    one.extract(comparison.truth)


def _missing_inputs(comparison: Comparison) -> dict[str, str]:
    reasons = {}
    if comparison.truth is None:
        calibration = ["spread_skill", "verdict"] if comparison.reconstructions.shape[1] > 1 else []
        reasons = dict.fromkeys(["psnr", "ssim", *calibration], NO_TRUTH)
    if comparison.sinograms is None:
        reasons["nmc"] = "needs the sinograms; give --sinograms"
    elif comparison.sinograms.sigma_y is None:
        reasons["nmc"] = "needs the noise level; give --sigma-y"
    elif comparison.sinograms.sigma_y == 0:
        reasons["nmc"] = "the sinograms are noiseless"
    elif comparison.sinograms.too_thin:
        reasons["nmc"] = TOO_THIN
    return reasons


def _distances(
    comparison: Comparison, features: Features, rows: list[int], device: torch.device
) -> tuple[dict[str, Distance], dict[str, str]]:
    """One extractor's figures over these rows, or the reasons why there are none."""
    distances = features.extractor.distances
    if comparison.truth is None:
        return {}, dict.fromkeys(distances, NO_TRUTH)
    if len(rows) < 2:
        return {}, dict.fromkeys(distances, "needs two or more images that have not diverged")
    try:
        arrays = (comparison.reconstructions, comparison.truth)
        samples, truth = (features.of(array)[rows].to(device) for array in arrays)
    except NoWeights as error:
        return {}, dict.fromkeys(distances, str(error))
    return {key: distance(samples, truth) for key, distance in distances.items()}, {}


def _as_figures(key: str, distance: Distance) -> Record:
    figures = {key: distance.value, f"{key}_se": distance.se}
    figures[f"{key}_reference"] = distance.reference
    if distance.with_pairs is not None:
        figures[f"{key}_with_pairs"] = distance.with_pairs
    return figures


def _warnings(record: Record) -> Iterator[tuple[Callable[[str], None], str]]:
    if diverged := record["diverged"]:
        total = record["n"] * record["samples"]
        yield warn, f"{diverged} of {total} samples in {record['path']} diverged."
    if record.get("verdict") and record["nmc"] is None:
        yield warn, "without NMC, the verdict cannot catch a sampler that ignores its sinogram."
    for extractor in EXTRACTORS.values():
        for key, distance in extractor.distances.items():
            few = record["n"] <= extractor.dimension
            if distance is frechet_distance and record[key] is not None and few:
                bias = (
                    f"{key} is strongly biased with {record['n']} images for {extractor.dimension} "
                    "features, so tables leave it out. Read it beside its reference value."
                )
                yield caution, bias
