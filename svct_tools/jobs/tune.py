"""Sinograms -> the lowest guidance weight that brings NMC to 1, as a JSON file."""

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from svct_tools.console import progress, say, warn
from svct_tools.data.arrays import short_name
from svct_tools.data.priors import choose_prior
from svct_tools.data.sinograms import Sinograms
from svct_tools.data.tuned import read_tuned
from svct_tools.errors import SvctError
from svct_tools.jobs.hardware import Hardware
from svct_tools.sampling.search import best_weight, search_weight
from svct_tools.sampling.settings import Settings, find_method
from svct_tools.store.claim import Found
from svct_tools.store.output import Output
from svct_tools.store.recipe import Recipe

FAR_FROM_ONE = 1.3


def tune(
    sinograms: Sinograms,
    prior: str | None,
    settings: Settings,
    count: int,
    refinements: int,
    seed: int,
    hardware: Hardware,
    output: Output,
) -> Path:
    """Every weight is tried on the same first `count` sinograms, with the same noise."""
    if find_method(settings.method).weight != "tuned":
        raise SvctError(f"Only mcg and dps have a weight to tune, not {settings.method}.")
    if not sinograms.sigma_y:
        raise SvctError("NMC needs a noise level above zero. Give --sigma-y.")
    source, file = sinograms.array, choose_prior(prior, sinograms.array)
    settings, rows = (
        settings.resolved(source.shape[1], file.link.name),
        range(min(count, len(source))),
    )
    case = {"method": settings.method, "sampler": settings.sampler, "steps": settings.steps}
    options: dict[str, Any] = case | {"n": len(rows), "refinements": refinements, "seed": seed}
    options |= {"weight": settings.weight, "sigma_y": sinograms.sigma_y, "crossing": "first"}
    if sinograms.angles != source.attributes.get("angles"):
        options["angles"] = sinograms.angles
    recipe = Recipe("tune", options, {"sinograms": source.id, "prior": file.link.id})
    path = output.place(f"{short_name(source)}-{settings.method}-weight", recipe, ".json")
    claim = output.claim(path, recipe, _found, [source.link, file.link])
    if not claim.held:
        from svct_tools.jobs.reconstruct.consistency import ConsistencyCheck
        from svct_tools.jobs.reconstruct.engine import Reconstructor

        engine = Reconstructor(sinograms, file, hardware)
        check = ConsistencyCheck(sinograms, engine.device)
        with progress("tune", (3 + refinements) * len(rows)) as advance:

            def nmc_at(weight: float) -> float:
                trial = replace(settings, weight=weight)
                fits, lost = check(rows, engine.draw(rows, 1, trial, (seed, "tune"), advance))
                return math.inf if lost.any() else float(fits.mean())

            trials = search_weight(nmc_at, settings.weight or 1, refinements)
        weight = best_weight(trials)
        nmc = trials[weight]
        if nmc == math.inf:
            raise SvctError("Samples diverged at every weight. Check the prior and the sinograms.")
        tried = [
            [w, round(fit, 4) if fit < math.inf else None] for w, fit in sorted(trials.items())
        ]
        best = {"views": source.shape[1], "weight": weight, "nmc": round(nmc, 4)}
        origin = {"n": len(rows), "prior": file.link.id, "id": recipe.id, "trials": tried}
        record = case | best | origin | {"recipe": recipe.as_json()}
        with claim.published() as scratch:
            scratch.write_text(json.dumps(record) + "\n")
    tuned = read_tuned(path)
    say("{method} at {views} views: weight {weight:g}, NMC {nmc:.3g}".format(**tuned))
    if not 1 / FAR_FROM_ONE < tuned["nmc"] < FAR_FROM_ONE:
        warn("no weight tried brings NMC near 1. Raise --steps, or use --method moments.")
    return path


def _found(path: Path) -> Found | None:
    tuned = read_tuned(path)
    return Found(tuned["id"], tuned.get("recipe")) if tuned else None
