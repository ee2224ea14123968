"""Sinograms -> reconstructions."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from time import perf_counter
from typing import TYPE_CHECKING

from svct_tools.console import Advance, say, warn
from svct_tools.data import slabs
from svct_tools.data.arrays import short_name
from svct_tools.data.priors import PriorFile, choose_prior
from svct_tools.data.sinograms import Sinograms
from svct_tools.errors import SvctError
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.reconstruct.volume import REVISION, Volume, find_volume
from svct_tools.methods.registry import METHODS
from svct_tools.methods.settings import Settings
from svct_tools.store.fill import Work, fill
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe
from svct_tools.store.shard import Shard
from svct_tools.store.store import Store

if TYPE_CHECKING:
    import numpy as np

    from svct_tools.jobs.reconstruct.consistency import Consistency
    from svct_tools.physics.frame import Frame

MOST_SAMPLED_SIZE = 2048
MOST_ITEM_BYTES = 2**31
# A solver holds some 30 copies of a slab, beside the samples that it has made.
MOST_SLAB_BYTES, SOLVER_COPIES = 2**35, 30
INHERITED = ("findings", "pixel_size", "spacing", "bin", "size", "values")


@dataclass
class Reconstruction:
    """A job that has been checked and named, but not run."""

    sinograms: Sinograms
    prior: PriorFile | None
    settings: Settings
    samples: int
    seed: int
    backend: str
    frame: "Frame | None" = None
    volume: Volume | None = None
    _consistency: "Consistency | None" = None

    @classmethod
    def of(
        cls,
        sinograms: Sinograms,
        prior: str | None,
        settings: Settings,
        samples: int,
        seed: int,
        backend: str,
        crop: bool,
    ) -> "Reconstruction":
        views, size = sinograms.views, sinograms.size
        if backend != "torch" and settings.declared.needs_exact_adjoint:
            allowed = (name for name, method in METHODS.items() if not method.needs_exact_adjoint)
            raise SvctError(
                f"{settings.name} needs an exact adjoint, which {backend} lacks. Leave out "
                f"--backend, or choose from {', '.join(allowed)}."
            )
        if sinograms.stated("cone"):
            _check_cone(sinograms, settings, samples)
        if not settings.declared.samples:
            if samples > 1:
                say(f"{settings.name} has one answer for each sinogram, so --samples is 1.")
            return cls(sinograms, None, settings.resolved(views), 1, 0, backend)
        file = choose_prior(prior, sinograms.array)
        settings = settings.resolved(views, file.link.name)
        if settings.declared.needs_closed_form and not file.closed_form:
            raise settings.no_closed_form(file.name)
        if settings.lender:
            say(
                f"Weight: borrowing that of {settings.lender}, since {file.name} has none of its "
                "own (`svct tune`, --weight)"
            )
        frame = sinograms.object_frame() if crop and file.any_size and backend == "torch" else None
        if (sampled := frame.size if frame else size) > MOST_SAMPLED_SIZE:
            raise SvctError(
                f"Sampling stops at {MOST_SAMPLED_SIZE:,} pixels across, and there are "
                f"{sampled:,}. Give --bin {-(-sampled // MOST_SAMPLED_SIZE)} or a smaller "
                "--size, or use --method fbp."
            )
        if 4 * samples * size**2 > MOST_ITEM_BYTES:
            raise SvctError(
                f"--samples stops at {MOST_ITEM_BYTES // (4 * size**2):,} for images of this size. "
                "Run again with another --seed for more."
            )
        return cls(sinograms, file, settings, samples, seed, backend, frame)

    def as_volume(self, wanted: bool | None) -> "Reconstruction":
        """The job with its slices tied together, if it samples and they are of one object."""
        volume = find_volume(self.sinograms, wanted) if self.prior else None
        if volume and self.settings.copies > 1:
            warn(
                "each slice chooses among its own particles, so error bars across slices are too "
                "narrow. For those, use a --method without particles."
            )
        return replace(self, volume=volume)

    @property
    def plan(self) -> Plan:
        source = self.sinograms.array
        links = {role: link for role, link in source.links.items() if role != "prior"}
        links["sinograms"] = source.link
        if self.prior:
            links["prior"] = self.prior.link
        options = self.settings.as_recipe() | {"samples": self.samples, **self.sinograms.changes}
        options |= {"backend": None if self.backend == "torch" else self.backend, "seed": self.seed}
        options["crop"] = True if self.frame else None
        inputs = {role: links[role].id for role in ("sinograms", "prior") if role in links}
        if self.volume:
            options |= {"volume": True, "volume_revision": REVISION}
            inputs["volume"] = self.volume.id
        cone = self.sinograms.stated("cone")
        options["cone_revision"] = cone and slabs.REVISION
        return Plan(
            f"{short_name(source)}-{self.settings.name}",
            "reconstructions",
            (self.sinograms.count, self.samples, self.sinograms.size, self.sinograms.size),
            Recipe("reconstruct", options, inputs),
            links,
            source.history,
            slabs.thickness(self.sinograms.acquisition) if cone else 1,
        )

    def run(self, hardware: Hardware, output: Output, shard: Shard | None = None) -> Path | None:
        return fill(self.plan, lambda: self._start(hardware), output, shard)

    def consistency(self, path: Path, hardware: Hardware) -> "Consistency":
        """How the finished store fits the data. It is worked out, and reported, once."""
        from svct_tools.jobs.reconstruct.consistency import report_consistency

        if self._consistency is None:
            A = self.sinograms.acquisition.operator(hardware.device(), self.backend)
            method = self.settings.declared
            self._consistency = report_consistency(Store(path), self.sinograms, method, A)
        return self._consistency

    def _start(self, hardware: Hardware) -> Work:
        from svct_tools.jobs.reconstruct.cone import ConeReconstructor
        from svct_tools.jobs.reconstruct.engine import Reconstructor

        cone = self.sinograms.acquisition.cone
        engine = (ConeReconstructor if cone else Reconstructor)(
            self.sinograms, self.prior, hardware, self.backend, self.frame, self.volume
        )
        spent = defaultdict[str, float](float)

        def compute(rows: Sequence[int], advance: Advance) -> "np.ndarray":
            began, stream = perf_counter(), (self.seed, "reconstruct")
            images = engine.draw(rows, self.samples, self.settings, stream, advance)
            spent["rows"] += len(rows)
            spent["seconds"] += perf_counter() - began
            spent["evaluations"] = engine.meter.passes
            return images

        def finish(store: Store) -> None:
            if engine.effective_sizes:
                _report_particles(engine.effective_sizes, self.settings.copies)
            del engine.A  # The check builds its own projector, and two may not fit.
            self.consistency(store.path, hardware)

        inherited = self.sinograms.array.attributes | self.sinograms.changes
        attributes = {
            "method": self.settings.name,
            "prior": self.prior and self.prior.name,
            "sigma_y": self.sinograms.sigma_y,
            "scale": engine.scale,
        } | {name: inherited[name] for name in INHERITED if name in inherited}
        if positions := list(cone.slices) if cone else self.sinograms.stated("positions"):
            attributes["positions"] = positions
        if self.volume:
            attributes["volume"] = {"stretch": self.volume.stretch, "steady": self.volume.steady}
        at_once = self.plan.together if cone else max(1, engine.batch_size // self.samples)
        return Work(compute, at_once, attributes, finish, spent)


def _check_cone(sinograms: Sinograms, settings: Settings, samples: int) -> None:
    if not settings.declared.takes_cone:
        allowed = (name for name, method in METHODS.items() if method.takes_cone)
        raise SvctError(
            f"{settings.name} takes each slice on its own, and a cone beam ties them together. "
            f"Choose from {', '.join(allowed)}, or read the scan's rows as fans with --no-cone."
        )
    copies = samples + SOLVER_COPIES * settings.declared.fits_data
    needed = 4 * copies * slabs.most_slices(sinograms.acquisition) * sinograms.size**2
    if needed > MOST_SLAB_BYTES:
        raise SvctError(
            f"One slab of this cone beam would take {needed / 1e9:.0f} GB. Give --bin, fewer "
            "--samples, or --slices nearer to the source's plane."
        )


def _report_particles(sizes: Sequence[float], particles: int) -> None:
    say(
        f"Effective sample size: {fmean(sizes):.1f} of {particles} particles on average, "
        f"and {min(sizes):.1f} in the worst run"
    )
    if fmean(sizes) < min(2, particles / 2):
        warn("the particles collapse, so they add little here. Raise --particles or --steps.")
