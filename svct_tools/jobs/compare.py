"""Two reconstructions of the same sinograms -> their paired differences."""

import torch

from svct_tools.console import say, warn
from svct_tools.data.arrays import Array, open_array
from svct_tools.data.comparison import Comparison
from svct_tools.data.priors import PriorFile, prior_that_made
from svct_tools.errors import SvctError
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.metrics.labels import experiment
from svct_tools.jobs.metrics.scoring import score_each
from svct_tools.jobs.reconstruct.job import Reconstruction
from svct_tools.jobs.reconstruct.request import Request
from svct_tools.methods.settings import Settings
from svct_tools.metrics.energy import energy_distance
from svct_tools.metrics.paired import paired_differences
from svct_tools.metrics.scores import Record, Score
from svct_tools.store.output import Output

# The energy distance takes every pair of samples, so it uses at most this many of each sinogram.
MAX_SAMPLES = 64


def compare(first: Comparison, second: Comparison, hardware: Hardware) -> list[Record]:
    a, b = (each.reconstructions for each in (first, second))
    for option, found in (
        ("--truth", (first.truth, second.truth)),
        ("--sinograms", (first.sinograms, second.sinograms)),
    ):
        if (found[0] is None) != (found[1] is None):
            lacking = a if found[0] is None else b
            raise SvctError(f"{lacking.path} does not say what it was made from. Give {option}.")
    if experiment(first) != experiment(second):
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
    if exact := _exact_samples(first, second, hardware):
        for array, own in zip((a, b), scores, strict=True):
            _add_energy_distances(own, array, exact)
    records = list(paired_differences(*scores))
    if not records:
        raise SvctError(f"{a.path} and {b.path} have no figure in common. See `svct metrics`.")
    # The mean of more samples is better for that reason alone.
    alike = a.shape[1] == b.shape[1] > 1
    return [record for record in records if alike or record["figure"] != "psnr_of_mean"]


def _exact_samples(first: Comparison, second: Comparison, hardware: Hardware) -> Array | None:
    """The side that `exact` made, or else new samples if the truths' prior has a closed form."""
    arrays, sinograms = (second.reconstructions, first.reconstructions), first.sinograms
    counts = [array.shape[1] for array in arrays]
    exact = next((each for each in arrays if each.attributes.get("method") == "exact"), None)
    if min(counts) < 2:
        if exact:
            say("No energy distance: it needs --samples 2 or more on both sides.")
        return None
    # It is the posterior of its own prior, and no reference for a method that has another.
    priors = {each.links["prior"].id for each in arrays if "prior" in each.links}
    if exact and len(priors) < 2:
        return exact
    if sinograms is None:
        return None
    try:
        prior = prior_that_made(sinograms.array)
        if prior is None or not PriorFile.open(prior).closed_form:
            return None
        say("Drawing from the exact posterior, for the energy distance.")
        request = Request(Settings("exact"), prior, samples=min(max(counts), MAX_SAMPLES))
        made = Reconstruction(sinograms, request, hardware).run(Output())
    except SvctError as error:  # The other figures do not need the prior.
        cause = str(error).partition(". ")[0].removesuffix(".")
        say(f"No energy distance: {cause}.")
        return None
    return open_array(made, "reconstructions") if made else None


def _add_energy_distances(scores: list[Score], array: Array, exact: Array) -> None:
    for row, score in enumerate(scores):
        samples, reference = (torch.tensor(each.read(row, row + 1)[0]) for each in (array, exact))
        samples[score.diverged] = torch.nan
        score.energy_distance = energy_distance(samples[:MAX_SAMPLES], reference[:MAX_SAMPLES])
