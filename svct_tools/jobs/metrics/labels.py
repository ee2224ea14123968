"""What a metrics record is of: the words that place it in a table."""

import math

from svct_tools.data.comparison import Comparison
from svct_tools.data.sinograms import Sinograms
from svct_tools.methods.settings import options_in_recipe
from svct_tools.metrics.scores import Record
from svct_tools.physics.angles import SAME_DIRECTION
from svct_tools.store.recipe import Recipe


def labels(comparison: Comparison, group: int | None) -> Record:
    sinograms = comparison.sinograms
    return {
        "dataset": comparison.dataset,
        "group": group,
        "views": sinograms and sinograms.views,
        "method": comparison.method,
        "path": str(comparison.reconstructions.path),
        "sigma_y": sinograms and sinograms.sigma_y,
    }


def circumstances(comparison: Comparison) -> Record:
    """What tells apart results of one method at one number of views."""
    attributes = comparison.reconstructions.attributes
    options, tuned = options_in_recipe(attributes.get("recipe", {}).get("options", {}))
    if attributes.get("prior"):
        options["prior"] = attributes["prior"]
    sinograms = comparison.sinograms
    return {
        "acquisition": sinograms and _unusual(sinograms),
        "experiment": experiment(comparison),
        "options": options,
        "tuned": tuned,
    }


def experiment(comparison: Comparison) -> str:
    """A name that results share if they have the same truths, sinograms and noise level."""
    sources = [array.id for array in comparison.arrays[1:]]
    sigma_y = comparison.sinograms and comparison.sinograms.sigma_y
    return Recipe("", {"sources": sources, "sigma_y": sigma_y}).id


def _unusual(sinograms: Sinograms) -> str | None:
    """How the acquisition differs from the paper's, whose noise follows from its truths."""
    acquisition, words = sinograms.acquisition, []
    geometry = acquisition.geometry
    if geometry.source:
        words.append(f"{'cone' if acquisition.coupled else 'fan'} from {geometry.source:g}")
    if geometry.curved:
        words.append("curved detector")
    if not geometry.is_circle:
        words.append(f"vectors {_digest(acquisition.as_attributes()['vectors'])}")
    if acquisition.gains:
        words.append(f"gains {_digest(list(acquisition.gains))}")
    if arc := _arc(geometry.angles, 360 if geometry.source else 180):
        words.append(arc)
    if geometry.detectors != geometry.size:
        words.append(f"{geometry.detectors} detectors")
    if geometry.center != (geometry.detectors - 1) / 2:
        words.append(f"axis at {geometry.center:g}")
    if acquisition.values != "integrals":
        words.append(acquisition.values)
    recipe = sinograms.array.attributes.get("recipe", {})
    by_rule = recipe.get("command") == "project" and "sigma_y" not in recipe["options"]
    if acquisition.photons:
        words.append(f"{acquisition.photons.incident:g} photons")
        if attenuation := recipe.get("options", {}).get("attenuation"):
            words.append(f"attenuation {attenuation:g}")
    elif sinograms.sigma_y is not None and (not by_rule or "sigma_y" in sinograms.changes):
        words.append(f"noise {sinograms.sigma_y:.5g}")
    return ", ".join(words) or None


def _digest(values: list) -> str:
    """A short name for numbers that are too many to show."""
    return Recipe("", {"angles": values}).id[:6]


def _arc(angles: tuple[float, ...], usual: int) -> str | None:
    count, first = len(angles), angles[0]
    step = (angles[-1] - first) / (count - 1) if count > 1 else math.radians(usual)
    if any(abs(angle - first - i * step) > SAME_DIRECTION for i, angle in enumerate(angles)):
        return f"angles {_digest([round(angle, 5) for angle in angles])}"
    ends = (round(math.degrees(end), 2) for end in (first, first + count * step))
    arc = "{:g}° to {:g}°".format(*ends)
    return None if arc == f"0° to {usual}°" else arc
