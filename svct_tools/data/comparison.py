"""Match reconstructions with their truth and their sinograms, before any work is done."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from svct_tools.console import say
from svct_tools.data.arrays import Array, follow, open_array, short_name
from svct_tools.data.sinograms import Sinograms
from svct_tools.errors import SvctError


@dataclass(frozen=True)
class Given:
    """The user's options, which override what the stores record."""

    truth: Path | None = None
    sinograms: Path | None = None
    sigma_y: float | None = None
    angles: str | None = None
    dataset: str | None = None
    method: str | None = None
    by_group: bool = False


@dataclass(frozen=True)
class Comparison:
    """`groups` has the rows of each patient group that is to be scored apart."""

    reconstructions: Array
    truth: Array | None
    sinograms: Sinograms | None
    dataset: str
    method: str
    groups: dict[int, list[int]]

    @classmethod
    def of(cls, path: Path, given: Given) -> Self:
        samples = open_array(path, "reconstructions")
        measured = _find(given.sinograms, "sinograms", "--sinograms", samples)
        truth = _find(given.truth, "images", "--truth", samples, measured)
        count, _, height, width = samples.shape
        if truth is not None and truth.shape != (count, height, width):
            raise _mismatch(samples, truth, "--truth")

        sinograms = None
        if measured is not None:
            if (len(measured), measured.shape[2]) != (count, width) or height != width:
                raise _mismatch(samples, measured, "--sinograms")
            sigma_y = given.sigma_y
            if sigma_y is None and measured.attributes.get("sigma_y") is None:
                sigma_y = samples.attributes.get("sigma_y")
            sinograms = Sinograms.of(measured, sigma_y, given.angles)
            if sinograms.angles is None:
                say(f"Angles: {measured.shape[1]}, taken as even over half a turn (--angles)")

        source = truth or measured
        if source is None:
            raise SvctError(
                f"{path} does not say what it was made from. Give --truth, --sinograms or both."
            )
        if truth is None and sinograms and not sinograms.sigma_y:
            raise SvctError(
                f"{path} has no truth, and NMC needs a noise level above zero. "
                "Give --truth or --sigma-y."
            )
        prior = source.links.get("prior")
        dataset = given.dataset or (prior and prior.name) or short_name(source)
        method = given.method or str(samples.attributes.get("method") or short_name(samples))
        groups = _groups(truth) if given.by_group else {}
        return cls(samples, truth, sinograms, dataset, method, groups)


def _find(named: Path | None, kind: str, option: str, *owners: Array | None) -> Array | None:
    if named is not None:
        return open_array(named, kind)
    for owner in owners:
        if owner is not None and kind in owner.links:
            return follow(owner, kind, option)
    return None


def _mismatch(samples: Array, other: Array, option: str) -> SvctError:
    axes = "(N, H, W)" if option == "--truth" else "(N, views, W), for square images"
    return SvctError(
        f"{samples.path} is (N, samples, H, W) = {samples.shape}, but {other.path} is "
        f"{other.shape}.\nGive {option} of shape {axes}."
    )


def _groups(truth: Array | None) -> dict[int, list[int]]:
    labels = None if truth is None else truth.attributes.get("groups")
    if not labels:
        raise SvctError("--by-group needs a truth that `svct import` made. Leave it out.")
    groups: dict[int, list[int]] = {}
    for row, label in enumerate(labels):
        groups.setdefault(label, []).append(row)
    return groups
