"""Sinograms -> a store of reconstructions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from time import perf_counter
from typing import TYPE_CHECKING, Self

from svct_tools.console import Advance, say, warn
from svct_tools.data.arrays import short_name
from svct_tools.data.priors import PriorFile, choose_prior
from svct_tools.data.sinograms import Sinograms
from svct_tools.errors import SvctError
from svct_tools.jobs.hardware import Hardware
from svct_tools.methods.registry import DEFAULT_METHOD, METHODS
from svct_tools.methods.settings import Settings
from svct_tools.priors.adapters.entry_points import adapter_digest
from svct_tools.store.fill import Work, fill
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe
from svct_tools.store.shard import Shard
from svct_tools.store.store import Store

if TYPE_CHECKING:
    import numpy as np

    from svct_tools.jobs.reconstruct.consistency import Consistency
    from svct_tools.jobs.reconstruct.engine import Reconstructor

REVISION = 1
"""Raise it with any change to the engine or its random numbers that changes a result."""
MAX_ITEM_BYTES = 2**31
# A solver holds about this many copies of a slab, beside the samples that it has made.
SOLVER_COPIES = 30
# Pixels times views, over all samples: some ten minutes of a CPU. The network counts as views.
LONG_JOB, NETWORK_VIEWS = 2**31, 300
INHERITED = ("findings", "pixel_size", "spacing", "bin", "size", "values")


@dataclass
class Reconstruction:
    """A job that has a recipe, but has not run. `volume` is None to let the sinograms decide."""

    sinograms: Sinograms
    settings: Settings
    samples: int
    seed: int
    backend: str
    crop: bool
    volume: bool | None
    prior: PriorFile | None = None
    _consistency: "Consistency | None" = None

    def checked(self, prior: str | None) -> Self:
        """The job with its prior and its method's defaults. It raises if the job cannot be done."""
        sinograms, settings = self.sinograms, self.settings
        _check_method(sinograms, settings, self.backend)
        if not settings.declared.samples:
            if self.samples > 1:
                say(f"{settings.name} has one answer for each sinogram, so --samples is 1.")
            settings = settings.resolved(sinograms.views)
            return replace(self, settings=settings, samples=1, seed=0, crop=False, volume=False)
        file = choose_prior(prior, sinograms.array)
        settings = settings.resolved(sinograms.views, file.link.name)
        if settings.declared.needs_closed_form and not file.closed_form:
            raise settings.no_closed_form(file.name)
        if settings.lender:
            say(
                f"Weight: borrowing that of {settings.lender}, since {file.name} has none of its "
                "own (`svct tune`, --weight)"
            )
        if self.samples > (most := MAX_ITEM_BYTES // (4 * sinograms.size**2)):
            raise SvctError(
                f"--samples stops at {most:,} for images of this size. "
                "Run again with another --seed for more."
            )
        crop = self.crop and sinograms.measured and file.any_size and self.backend == "torch"
        job = replace(self, settings=settings, crop=crop, prior=file)
        if self.volume and job._obstacle_to_volume:
            raise SvctError(
                f"{job._obstacle_to_volume}, so it cannot sample a volume. "
                f"Use --method {DEFAULT_METHOD}, or leave out --volume."
            )
        return job

    @property
    def _obstacle_to_volume(self) -> str | None:
        """A choice among alternatives cannot be correlated between slices, as noise can."""
        if self.settings.copies > 1:
            return f"{self.settings.name} chooses among each slice's own particles"
        mixture = self.prior and self.prior.card["arch"] == "mixture"
        if mixture and self.settings.declared.needs_closed_form:
            return f"{self.settings.name} chooses a component of the mixture for each slice"
        return None

    @property
    def plan(self) -> Plan:
        from svct_tools.physics import blocks

        sinograms, source = self.sinograms, self.sinograms.array
        links = {role: link for role, link in source.links.items() if role != "prior"}
        links["sinograms"] = source.link
        options = self.settings.as_recipe() | {"samples": self.samples, **sinograms.changes}
        options |= {"backend": None if self.backend == "torch" else self.backend, "seed": self.seed}
        options |= {"engine_revision": REVISION, "slab_revision": blocks.REVISION}
        if self.prior:
            links["prior"] = self.prior.link
            options["prior_source_revision"] = adapter_digest(self.prior.card)
            options["crop"] = self.crop if sinograms.measured else None
            options["volume"] = False if self.volume is False else None
        inputs = {role: links[role].id for role in ("sinograms", "prior") if role in links}
        return Plan(
            f"{short_name(source)}-{self.settings.name}",
            "reconstructions",
            (sinograms.count, self.samples, sinograms.size, sinograms.size),
            Recipe("reconstruct", options, inputs),
            links,
            source.history,
            blocks.slab_thickness(sinograms.acquisition) or 1,
        )

    def run(self, hardware: Hardware, output: Output, shard: Shard | None = None) -> Path | None:
        return fill(self.plan, lambda: self._start(hardware), output, shard)

    def consistency(self, path: Path, hardware: Hardware) -> "Consistency":
        """How well the finished store fits the data. It is worked out and reported only once."""
        from svct_tools.jobs.reconstruct.consistency import report_consistency

        if self._consistency is None:
            A = self.sinograms.acquisition.operator(hardware.device(), self.backend)
            method = self.settings.declared
            self._consistency = report_consistency(Store(path), self.sinograms, method, A)
        return self._consistency

    def _start(self, hardware: Hardware) -> Work:
        """Load and estimate all that the work needs. A finished store never gets this far."""
        from svct_tools.jobs.reconstruct.engine import Reconstructor
        from svct_tools.jobs.reconstruct.support import region_of_interest
        from svct_tools.jobs.reconstruct.volume import decide_volume

        sinograms, settings = self.sinograms, self.settings
        if sinograms.acquisition.coupled:
            self._require_slab_memory(hardware)
        region = region_of_interest(sinograms) if self.crop else None
        if region:
            say(
                f"Object: within {region.size} x {region.size} pixels; "
                "the rest is sampled coarsely (--no-crop)"
            )
        volume, attributes = decide_volume(sinograms, self.volume, self._obstacle_to_volume)
        engine = Reconstructor(
            sinograms, self.prior, settings, hardware, self.backend, region, volume
        )
        self._advise_if_long(engine)
        spent = defaultdict[str, float](float)

        def compute(rows: Sequence[int], advance: Advance) -> "np.ndarray":
            began, stream = perf_counter(), (self.seed, "reconstruct")
            images = engine.draw(rows, self.samples, settings, stream, advance)
            spent["rows"] += len(rows)
            spent["seconds"] += perf_counter() - began
            spent["evaluations"] = engine.meter.evaluations
            return images

        def finish(store: Store) -> None:
            if engine.effective_sizes:
                _report_particles(engine.effective_sizes, settings.copies)
            engine.operator.cache_clear()  # The check builds a projector, and two may not fit.
            self.consistency(store.path, hardware)

        inherited = {**sinograms.array.attributes, **sinograms.changes}
        attributes |= {name: inherited[name] for name in INHERITED if name in inherited}
        attributes |= {"method": settings.name, "prior": self.prior and self.prior.name}
        units = engine.units
        attributes |= {"sigma_y": sinograms.sigma_y, "scale": float(abs(units.scale))}
        attributes["sampled"] = {
            "zoom": units.zoom,
            "sigma_y": units.sigma_y(sinograms.acquisition),
        }
        if sinograms.positions != list(range(sinograms.count)):
            attributes["positions"] = sinograms.positions
        batch = max(1, engine.batch_size // self.samples)
        at_once = self.plan.together if sinograms.acquisition.coupled else batch
        return Work(compute, at_once, attributes, finish, spent)

    def _require_slab_memory(self, hardware: Hardware) -> None:
        from svct_tools.physics.blocks import max_slices

        copies = self.samples + SOLVER_COPIES * self.settings.declared.fits_data
        hardware.require(
            4 * copies * max_slices(self.sinograms.acquisition) * self.sinograms.size**2,
            "One slab of this volume",
            "Give --bin, fewer --samples, or --slices nearer to the source's plane.",
        )

    def _advise_if_long(self, engine: "Reconstructor") -> None:
        images, views = self.sinograms.count * self.samples, self.sinograms.views
        size, slow = engine.units.size, engine.device.type == "cpu" and self.prior
        if (
            slow
            and self.sinograms.measured
            and images * (views + NETWORK_VIEWS) * size**2 > LONG_JOB
        ):
            say(
                f"Drawing {images:,} samples of {size} x {size} from {views:,} views may take "
                "hours on a CPU. For a first look, give --slices 0 --bin 2, or --method fbp."
            )


def _check_method(sinograms: Sinograms, settings: Settings, backend: str) -> None:
    if backend != "torch" and settings.declared.needs_exact_adjoint:
        allowed = (name for name, method in METHODS.items() if not method.needs_exact_adjoint)
        raise SvctError(
            f"{settings.name} needs an exact adjoint, which {backend} lacks. Leave out "
            f"--backend, or choose from {', '.join(allowed)}."
        )
    if not (sinograms.acquisition.separable or settings.declared.solves_slabs):
        allowed = (name for name, method in METHODS.items() if method.solves_slabs)
        raise SvctError(
            f"{settings.name} takes each slice on its own, and a cone beam ties them together. "
            f"Choose from {', '.join(allowed)}, or read the scan's rows as fans with --no-cone."
        )


def _report_particles(sizes: Sequence[float], particles: int) -> None:
    say(
        f"Effective sample size: {fmean(sizes):.1f} of {particles} particles on average, "
        f"and {min(sizes):.1f} in the worst run"
    )
    if fmean(sizes) < min(2, particles / 2):
        warn("the particles collapse, so they add little here. Raise --particles or --steps.")
