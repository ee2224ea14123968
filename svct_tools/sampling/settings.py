"""The methods and samplers by name, with their defaults. Nothing here imports torch."""

from dataclasses import dataclass
from typing import Literal

from svct_tools.errors import SvctError
from svct_tools.sampling.weights import default_weight

ENTRY_POINT_GROUP = "svct.methods"
DEFAULT_METHOD = "moments"
DEFAULT_PARTICLES = 16


@dataclass(frozen=True)
class Schedule:
    highest: float
    lowest: float
    steps: int


SAMPLERS = {
    "ancestral": Schedule(1348.0, 0.01, 100),
    # With many views the posterior is about 0.01 wide, so this one has to go well below that.
    "second-order": Schedule(60.0, 0.002, 32),
}


@dataclass(frozen=True)
class Method:
    """`code` is the "module:function" that does the work. By `style`, that is

    guidance    (prior, measurement, **options) -> the denoiser that a sampler then follows
    sampler     (prior, measurement, noise, **options) -> images
    classical   (measurement, **options) -> images
    """

    code: str
    style: Literal["guidance", "sampler", "classical"] = "guidance"
    sampler: str | None = "second-order"
    weight: Literal["none", "optional", "tuned"] = "none"


METHODS = {
    "fbp": Method("svct_tools.sampling.classical:fbp", "classical", None),
    "tv": Method("svct_tools.sampling.classical:tv", "classical", None, "optional"),
    "mcg": Method("svct_tools.sampling.mcg:mcg", sampler="ancestral", weight="tuned"),
    "dps": Method("svct_tools.sampling.dps:dps", sampler="ancestral", weight="tuned"),
    "pig": Method("svct_tools.sampling.pig:pig", sampler="ancestral"),
    "moments": Method("svct_tools.sampling.moments:moments"),
    "smc": Method("svct_tools.sampling.smc:smc", "sampler"),
    "exact": Method("svct_tools.sampling.exact:exact", "sampler", None),
}


def find_method(name: str) -> Method:
    """One of ours, or a guidance function that another package has registered."""
    if name in METHODS:
        return METHODS[name]
    from importlib.metadata import entry_points

    others = {entry.name: entry.value for entry in entry_points(group=ENTRY_POINT_GROUP)}
    if name not in others:
        raise SvctError(f"There is no method {name!r}. Choose from {', '.join(METHODS | others)}.")
    return Method(others[name], weight="optional")


def no_closed_form(prior: str) -> SvctError:
    return SvctError(
        f"--method exact needs a posterior in closed form, and {prior} is a network. "
        "Use a prior from `svct train --arch gaussian` or `mixture`, or --method moments."
    )


def find_schedule(sampler: str) -> Schedule:
    if sampler not in SAMPLERS:
        raise SvctError(f"There is no sampler {sampler!r}. Choose from {', '.join(SAMPLERS)}.")
    return SAMPLERS[sampler]


@dataclass(frozen=True)
class Settings:
    """How to reconstruct. In the result of `resolved`, None means that it does not apply."""

    method: str = DEFAULT_METHOD
    sampler: str | None = None
    steps: int | None = None
    weight: float | None = None
    particles: int | None = None

    def resolved(self, views: int, prior: str | None = None) -> "Settings":
        """`prior` names a shipped one, whose tuned weights are then the defaults."""
        method, weight = find_method(self.method), self.weight
        if weight is not None and method.weight == "none":
            raise SvctError(f"{self.method} has no weight. Leave out --weight.")
        if weight is not None and not 0 <= weight < float("inf"):
            raise SvctError(f"--weight must be a finite number from 0 up, not {weight}.")
        if self.particles is not None and self.method != "smc":
            raise SvctError("--particles is for --method smc.")
        if (self.particles or 0) < 0:
            raise SvctError(f"--particles must be 1 or more, not {self.particles}.")
        if method.sampler is None:
            return Settings(self.method, weight=weight)
        sampler = self.sampler or method.sampler
        schedule = find_schedule(sampler)
        steps, least = self.steps or schedule.steps, 2 if self.method == "smc" else 1
        if steps < least:
            raise SvctError(f"--steps must be {least} or more, not {steps}.")
        if weight is None and method.weight == "tuned":
            weight = default_weight(self.method, views, step_size(sampler, steps), prior)
        particles = (self.particles or DEFAULT_PARTICLES) if self.method == "smc" else None
        return Settings(self.method, sampler, steps, weight, particles)


def step_size(sampler: str, steps: int) -> float:
    """How far a step moves towards the denoised image, relative to a step of the paper's."""

    def share(schedule: Schedule, steps: int) -> float:
        return 1 - (schedule.lowest / schedule.highest) ** (2 / max(steps - 1, 1))

    paper = SAMPLERS["ancestral"]
    return share(SAMPLERS[sampler], steps) / share(paper, paper.steps)
