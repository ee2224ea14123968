"""What a method says about itself. The rest of svct knows a method by this alone."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from svct_tools.errors import SvctError
from svct_tools.sampling.schedules import DEFAULT_SAMPLER

if TYPE_CHECKING:
    from svct_tools.sampling.measurement import Measurement

Value = bool | int | float | str
TRUTH_VALUES = {"true": True, "false": False}
# Methods square their options and multiply them by σ², all in float32.
MAX_NUMBER = 1e9


@dataclass(frozen=True)
class Option:
    """A keyword argument of a method, which `--set KEY=VALUE` gives.

    With no `default`, it is passed only if it is given or tuned. A number lies from `least` to
    `most`, and a text is one of `choices` if there are any.
    """

    kind: type
    help: str
    default: Value | None = None
    choices: tuple[str, ...] = ()
    least: float = 0
    most: float = MAX_NUMBER

    def parse(self, name: str, given: Value) -> Value:
        """The value, from itself or from its text on a command line."""
        text = str(given).strip()
        if self.kind is bool or self.choices:
            known: Mapping[str, Value] = {c.lower(): c for c in self.choices} or TRUTH_VALUES
            if text.lower() not in known:
                raise SvctError(f"{name} must be one of {', '.join(known)}, not {text!r}.")
            return known[text.lower()]
        if self.kind is str:
            return text
        try:
            number = float(given)
        except ValueError:
            number = math.nan
        whole = self.kind is int
        if not (math.isfinite(number) and self.least <= number <= self.most) or (
            whole and not number.is_integer()
        ):
            raise SvctError(
                f"{name} must be a {'whole' if whole else 'finite'} number from {self.least:g} "
                f"to {self.most:g}, not {text}."
            )
        return self.kind(number)


@dataclass(frozen=True)
class Tuning:
    """How `svct tune` treats a method: it searches one positive number, `option`.

    It aims for an NMC of 1 among the values that leave the image sound, or for the best PSNR. The
    search starts from the option's default, or from what `start` makes of the data. Given the other
    options, `scales_with_step` says whether its effect grows with the length of a sampler's step.
    """

    option: str = "weight"
    aim: Literal["nmc", "psnr"] = "nmc"
    start: Callable[["Measurement"], float] | None = None
    scales_with_step: Callable[[Mapping[str, Value]], bool] | None = None


@dataclass(frozen=True)
class Method:
    """`code` does the work: a function, or its "module:function". By `style`, that is

        guidance    (prior, measurement, **options) -> the denoiser that a sampler then follows
        sampler     (prior, measurement, run, **options) -> images
        classical   (measurement, **options) -> images

    `sampler` is its default one, or None if it has no steps, and `steps` stands in for that
    sampler's usual number. Raise `revision` whenever the results change: it enters the recipe, so
    that old stores are not taken for current. What docs/reference/api.md leaves out is internal.
    """

    code: Callable[..., Any] | str
    summary: str = ""
    style: Literal["guidance", "sampler", "classical"] = "guidance"
    sampler: str | None = DEFAULT_SAMPLER
    steps: int | None = None
    options: Mapping[str, Option] = field(default_factory=dict)
    tuning: Tuning | None = None
    revision: int = 1
    min_steps: int = 1
    copies: str | None = None
    """The option that says how many images each sample holds in memory."""
    needs_closed_form: bool = False
    """Whether the prior must be a Gaussian or a mixture."""
    needs_exact_adjoint: bool = True
    """Whether it solves linear systems, which a back end with a rough adjoint would upset."""
    needs_gradient: bool = True
    """Whether it differentiates the denoiser, whose activations must then fit in memory."""
    fits_data: bool = True
    """False for a direct inverse, whose misfit is no fault."""
    solves_slabs: bool = False
    """Whether it can solve a batch as one volume, where rays cross from slice to slice."""
    source_digest: str | None = None
    """A hash of a plug-in's code, which the registry fills in."""

    def __post_init__(self) -> None:
        named = {self.tuning and self.tuning.option, self.copies} - {None}
        if unknown := named - self.options.keys():
            raise SvctError(f"A method names the option {unknown.pop()!r} without declaring it.")
        if self.style not in ("guidance", "sampler", "classical"):
            raise SvctError(f'A method\'s style is "guidance" or "sampler", not {self.style!r}.')
        if self.tuning and self.options[self.tuning.option].kind is not float:
            raise SvctError(f"Only a float can be tuned, and {self.tuning.option!r} is none.")
        if self.style == "guidance" and self.sampler is None:
            raise SvctError("A guidance method needs a sampler.")

    @property
    def samples(self) -> bool:
        """Whether it draws from a prior's posterior, and does not give one answer."""
        return self.style != "classical"
