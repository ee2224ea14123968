"""Two reconstructions of the same sinograms -> their paired differences."""

from svct_tools.console import warn
from svct_tools.data.comparison import Comparison
from svct_tools.errors import SvctError
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.metrics.scoring import score_each
from svct_tools.metrics.paired import paired_differences
from svct_tools.metrics.scores import Record


def compare(first: Comparison, second: Comparison, hardware: Hardware) -> list[Record]:
    a, b = (each.reconstructions for each in (first, second))
    for option, found in (
        ("--truth", (first.truth, second.truth)),
        ("--sinograms", (first.sinograms, second.sinograms)),
    ):
        if (found[0] is None) != (found[1] is None):
            lacking = a if found[0] is None else b
            raise SvctError(f"{lacking.path} does not say what it was made from. Give {option}.")
    if len({_sources(first), _sources(second)}) > 1:
        raise SvctError(
            f"{a.path} and {b.path} are not of the same sinograms, truths and noise level, so "
            "they cannot be paired. Reconstruct one store by both methods."
        )
    scores = [score_each(each, 0, hardware) for each in (first, second)]
    for array, own in zip((a, b), scores, strict=True):
        if diverged := sum(sum(score.diverged) for score in own):
            total = len(array) * array.shape[1]
            warn(f"{diverged} of {total} samples in {array.path} diverged, and are left out.")
    if lost := sum(all(x.diverged) or all(y.diverged) for x, y in zip(*scores, strict=True)):
        warn(f"{lost} of {len(a)} sinograms are left out, since one side's samples all diverged.")
    records = list(paired_differences(*scores))
    if not records:
        raise SvctError(f"{a.path} and {b.path} have no figure in common. See `svct metrics`.")
    # The mean of more samples is better for that reason alone.
    alike = a.shape[1] == b.shape[1] > 1
    return [record for record in records if alike or record["figure"] != "psnr_of_mean"]


def _sources(comparison: Comparison) -> tuple[object, ...]:
    sinograms = comparison.sinograms
    return (*(array.id for array in comparison.arrays[1:]), sinograms and sinograms.sigma_y)
