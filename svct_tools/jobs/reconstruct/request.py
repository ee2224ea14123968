"""What the user asked of `svct reconstruct`, with its defaults filled in and its limits checked."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from svct_tools.console import say
from svct_tools.data.priors import PriorFile
from svct_tools.data.sinograms import Sinograms
from svct_tools.data.tuned import with_weight
from svct_tools.errors import SvctError
from svct_tools.methods.registry import METHODS
from svct_tools.methods.settings import FLAGS, Settings

MAX_SAMPLED_SIZE = 2048
MAX_ITEM_BYTES = 2**31


@dataclass(frozen=True)
class Request:
    """How to reconstruct. None leaves a choice to the defaults, or to the data."""

    settings: Settings
    prior: str | None = None
    weight: str | None = None
    """A number, or a file from `svct tune`."""
    samples: int = 1
    seed: int = 0
    backend: str = "torch"
    crop: bool | None = None
    volume: bool | None = None

    def resolved(self, sinograms: Sinograms, prior: PriorFile | None) -> Self:
        """The request as it applies to these sinograms. It raises if it cannot be met."""
        self._check_method(sinograms)
        settings = with_weight(self.settings, self.weight, sinograms.views)
        settings = settings.resolved(sinograms.views, prior.link.name if prior else None)
        if prior is None:
            if self.samples > 1:
                say(f"{settings.name} has one answer for each sinogram, so --samples is 1.")
            return type(self)(settings, backend=self.backend)
        if settings.declared.needs_closed_form and not prior.closed_form:
            raise settings.no_closed_form(prior.name)
        if settings.lender:
            say(
                f"Weight: borrowing that of {settings.lender}, since {prior.name} has none of its "
                "own (`svct tune`, --weight)"
            )
        if self.samples > (most := MAX_ITEM_BYTES // (4 * sinograms.size**2)):
            raise SvctError(
                f"--samples stops at {most:,} for images of this size. "
                "Run again with another --seed for more."
            )
        # The whole grid gives the better image, so only one that is too large is cropped unasked.
        crop = sinograms.size > MAX_SAMPLED_SIZE if self.crop is None else self.crop
        if self.crop and sinograms.frames:
            raise SvctError("--crop is not for a series, whose frames would each move the square.")
        crop = crop and prior.any_size and self.backend == "torch" and not sinograms.frames
        return replace(self, settings=settings, crop=crop)

    @classmethod
    def from_recipe(cls, options: Mapping[str, Any]) -> Self:
        """The request that a store was made by, but for its prior."""
        stated = {name: options[name] for name in FLAGS if name in options} | options.get("set", {})
        settings = Settings(options["method"], options.get("sampler"), options.get("steps"), stated)
        given = {name: options[name] for name in ("seed", "backend", "volume") if name in options}
        return cls(settings, crop=options.get("crop", False), **given)

    def as_recipe(self) -> dict[str, Any]:
        options: dict[str, Any] = {
            "samples": self.samples,
            "seed": self.seed,
            "crop": self.crop or None,
        }
        options["backend"] = None if self.backend == "torch" else self.backend
        options["volume"] = False if self.volume is False else None
        return self.settings.as_recipe() | options

    def _check_method(self, sinograms: Sinograms) -> None:
        name, declared = self.settings.name, self.settings.declared
        if self.backend != "torch" and declared.needs_exact_adjoint:
            allowed = (name for name, method in METHODS.items() if not method.needs_exact_adjoint)
            raise SvctError(
                f"{name} needs an exact adjoint, which {self.backend} lacks. Leave out "
                f"--backend, or choose from {', '.join(allowed)}."
            )
        if not (sinograms.acquisition.separable or declared.solves_slabs):
            allowed = (name for name, method in METHODS.items() if method.solves_slabs)
            raise SvctError(
                f"{name} takes each slice on its own, and a cone beam ties them together. "
                f"Choose from {', '.join(allowed)}, or read the scan's rows as fans with --no-cone."
            )
