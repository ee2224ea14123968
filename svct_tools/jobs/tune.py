"""Find the best value of a method's tunable option, and write it to a JSON file."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from svct_tools.console import caution, progress, say, warn
from svct_tools.data.arrays import Array, follow, open_array, read_rows, short_name
from svct_tools.data.priors import PriorFile, choose_prior
from svct_tools.data.sinograms import Sinograms
from svct_tools.data.tuned import read_tuned
from svct_tools.errors import SvctError
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.reconstruct.request import Request
from svct_tools.methods.declaration import Tuning
from svct_tools.methods.registry import METHODS
from svct_tools.methods.search import Trial, Trials, best_value, search
from svct_tools.methods.settings import Settings
from svct_tools.priors.adapters.entry_points import adapter_digest
from svct_tools.store.output import Output
from svct_tools.store.recipe import Recipe

FAR_FROM_ONE = 1.3
USUAL_STRIDES = 3  # for the progress bar


@dataclass(frozen=True)
class Search:
    """Every value is tried on the same first `count` sinograms, with the same noise."""

    count: int
    refinements: int
    seed: int


def tune(
    sinograms: Sinograms,
    truth_path: Path | None,
    prior: str | None,
    settings: Settings,
    effort: Search,
    hardware: Hardware,
    output: Output,
) -> Path:
    source, tuning = sinograms.array, settings.declared.tuning
    if tuning is None:
        tunable = ", ".join(name for name, method in METHODS.items() if method.tuning)
        raise SvctError(f"{settings.name} declares nothing to tune. Those that do: {tunable}.")
    if sinograms.acquisition.coupled:
        raise SvctError(
            f"`svct tune` takes slices on their own, and {source.path} is a cone beam or has a "
            "tilted axis. Tune on what `svct prepare --no-cone --no-align` makes of a few --slices."
        )
    if not sinograms.sigma_y:
        raise SvctError("NMC needs a noise level above zero. Give --sigma-y.")
    truth = _truth(sinograms, truth_path, tuning)
    file = choose_prior(prior, source) if settings.declared.samples else None
    settings = settings.resolved(source.shape[1], file.link.name if file else None)
    effort = Search(min(effort.count, len(source)), effort.refinements, effort.seed)

    options = settings.as_recipe() | {"n": effort.count, "refinements": effort.refinements}
    options |= {"seed": effort.seed, "sigma_y": sinograms.sigma_y, "aim": tuning.aim}
    options |= sinograms.changes | {"prior_source_revision": file and adapter_digest(file.card)}
    inputs = {"sinograms": source, "prior": file, "images": truth}
    links = {role: each.link for role, each in inputs.items() if each}
    recipe = Recipe("tune", options, {role: link.id for role, link in links.items()})
    path = output.place(f"{short_name(source)}-{settings.name}-weight", recipe, ".json")
    claim = output.claim(path, recipe, "tuned weight", links.values())
    if not claim.held:
        trials = _trials(sinograms, truth, file, settings, tuning, effort, hardware)
        origin: dict[str, Any] = {
            "views": source.shape[1],
            "n": effort.count,
            "prior": file and file.link.id,
        }
        origin |= {"id": recipe.id, "recipe": recipe.as_json()}
        with claim.published() as scratch:
            scratch.write_text(json.dumps(_record(settings, tuning, trials) | origin) + "\n")
    _report(read_tuned(path), tuning)
    return path


def _truth(sinograms: Sinograms, path: Path | None, tuning: Tuning) -> Array | None:
    source = sinograms.array
    try:
        truth = open_array(path, "images") if path else follow(source, "images", "--truth")
    except SvctError as error:
        if path or tuning.aim == "psnr":
            raise
        warn(f"NMC alone decides, and no image is checked against its truth. {error}")
        return None
    size = sinograms.size
    if truth.shape != (len(source), size, size):
        raise SvctError(
            f"{truth.path} is {truth.shape}, but the truths of {source.path} are "
            f"{(len(source), size, size)}. Check --truth."
        )
    return truth


def _trials(
    sinograms: Sinograms,
    truth: Array | None,
    file: PriorFile | None,
    settings: Settings,
    tuning: Tuning,
    effort: Search,
    hardware: Hardware,
) -> Trials:
    import torch

    from svct_tools.data.projections import projected
    from svct_tools.jobs.reconstruct.consistency import nmc_and_diverged
    from svct_tools.jobs.reconstruct.engine import Reconstructor
    from svct_tools.metrics.fidelity import psnr
    from svct_tools.physics.blocks import blocks

    rows, engine = range(effort.count), Reconstructor(sinograms, file, Request(settings), hardware)
    A, (block,) = sinograms.acquisition.operator(engine.device), blocks(sinograms.acquisition, rows)
    truths = torch.from_numpy(read_rows(truth, rows)) if truth else None
    option = settings.declared.options[tuning.option]
    guess = settings.options.get(tuning.option)
    if guess is None and tuning.start:
        guess = tuning.start(engine.measurement(rows))
    with progress("tune", (USUAL_STRIDES + effort.refinements) * len(rows)) as advance:

        def trial_at(value: float) -> Trial:
            if not option.least <= value <= option.most:
                return Trial(math.inf)
            tried = settings.with_options(**{tuning.option: value})
            images = torch.from_numpy(engine.draw(rows, Request(tried, seed=effort.seed), advance))
            fits, lost = nmc_and_diverged(projected(block, images, sinograms, A), sinograms)
            if lost.any():
                return Trial(math.inf)
            quality = None if truths is None else psnr(images[:, 0], truths)
            return Trial(float(fits.mean()), None if quality is None else float(quality.mean()))

        return search(trial_at, float(guess or 1), effort.refinements, tuning.aim)


def _record(settings: Settings, tuning: Tuning, trials: Trials) -> dict[str, Any]:
    def rounded(figure: float | None) -> float | None:
        return round(figure, 4) if figure is not None and math.isfinite(figure) else None

    value, tried = best_value(trials, tuning.aim), sorted(trials)
    if trials[value].nmc == math.inf:
        raise SvctError("Samples diverged at every weight. Check the prior and the sinograms.")
    return {
        "method": settings.name,
        "sampler": settings.sampler,
        "steps": settings.steps,
        "set": settings.untuned,
        "option": tuning.option,
        "weight": value,
        "nmc": rounded(trials[value].nmc),
        "psnr": rounded(trials[value].psnr),
        "trials": [[each, rounded(trials[each].nmc)] for each in tried],
        "trial_psnr": [rounded(trials[each].psnr) for each in tried],
    }


def _report(tuned: dict[str, Any], tuning: Tuning) -> None:
    others = "".join(f"{name} {value}, " for name, value in tuned["set"].items())
    quality = "" if tuned["psnr"] is None else f", PSNR {tuned['psnr']:.1f} dB"
    say(
        f"{tuned['method']} at {tuned['views']} views: {others}{tuned['option']} "
        f"{tuned['weight']:g}, NMC {tuned['nmc']:.3g}{quality}"
    )
    if tuning.aim == "nmc" and not 1 / FAR_FROM_ONE < tuned["nmc"] < FAR_FROM_ONE:
        caution("no weight tried brings NMC near 1 with a sound image. More --steps may.")
