"""Defaults for tuned options, from those that `make weights` found for the shipped priors."""

import json
import math
from collections.abc import Mapping
from itertools import pairwise
from typing import Any, NamedTuple

from svct_tools.methods.declaration import Tuning, Value
from svct_tools.priors.card import SHIPPED, shipped_names
from svct_tools.sampling.schedules import step_size

STAND_IN = "ct"  # for a prior with no weights of its own


class Tuned(NamedTuple):
    value: float
    prior: str


def tuned_priors(method: str) -> list[str]:
    return [prior for prior in shipped_names() if _records(prior, method)]


def shipped_value(
    method: str,
    tuning: Tuning,
    others: Mapping[str, Value],
    views: int,
    sampler: str,
    steps: int,
    prior: str | None,
) -> Tuned | None:
    """Interpolated in the logarithms between view counts, and constant beyond them.

    `others` are the method's other options, with which the value must have been tuned.
    """
    scales = tuning.scales_with_step is not None and tuning.scales_with_step(others)
    for owner in filter(None, (prior, STAND_IN)):
        records = [record for record in _records(owner, method) if record["set"] == others]
        if records:
            tuned = sorted(
                (r["views"], _for_steps(r, sampler, steps) if scales else r["weight"])
                for r in records
            )
            return Tuned(float(f"{_interpolated(tuned, views):.3g}"), owner)
    return None


def _records(prior: str, method: str) -> list[dict[str, Any]]:
    file = SHIPPED / f"{prior}-weights.jsonl"
    lines = file.read_text().splitlines() if file.exists() else []
    return [record for record in map(json.loads, lines) if record["method"] == method]


def _for_steps(record: dict[str, Any], sampler: str, steps: int) -> float:
    longer = step_size(sampler, steps) / step_size(record["sampler"], record["steps"])
    return record["weight"] / longer


def _interpolated(tuned: list[tuple[int, float]], views: int) -> float:
    for (few, low), (many, high) in pairwise(tuned):
        if few < views <= many:
            return low * (high / low) ** (math.log(views / few) / math.log(many / few))
    return tuned[0][1] if views <= tuned[0][0] else tuned[-1][1]
