"""Sinograms -> a store of reconstructions."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from time import perf_counter
from typing import TYPE_CHECKING, Any

from svct_tools.console import Advance, say, warn
from svct_tools.data.arrays import short_name
from svct_tools.data.priors import choose_prior
from svct_tools.data.sinograms import Sinograms
from svct_tools.data.units import describe_conversion
from svct_tools.jobs.hardware import Hardware
from svct_tools.jobs.reconstruct.request import Request
from svct_tools.priors.adapters.entry_points import adapter_digest
from svct_tools.store.fill import Work, fill
from svct_tools.store.output import Output
from svct_tools.store.plan import Plan
from svct_tools.store.recipe import Recipe
from svct_tools.store.shard import Shard
from svct_tools.store.store import Store

if TYPE_CHECKING:
    from svct_tools.jobs.reconstruct.consistency import Consistency

REVISION = 3
"""Raise it with any change to the engine or its random numbers that changes a result."""
# Pixels times views, over all samples: some ten minutes of a CPU. The network counts as views.
LONG_JOB, NETWORK_VIEWS = 2**31, 300
INHERITED = ("findings", "pixel_size", "spacing", "bin", "size", "values", "units", "frame_rate")


class Reconstruction:
    """A job that has been checked and has a recipe. Nothing is loaded until it runs."""

    def __init__(self, sinograms: Sinograms, request: Request, hardware: Hardware) -> None:
        sampled = request.settings.declared.samples
        self.prior = choose_prior(request.prior, sinograms.array) if sampled else None
        self.sinograms, self.hardware = sinograms, hardware
        self.request = request.resolved(sinograms, self.prior)
        self.plan = self._plan()
        self._consistency: Consistency | None = None

    def run(self, output: Output, shard: Shard | None = None) -> Path | None:
        return fill(self.plan, self._start, output, shard)

    def consistency(self, store: Store) -> "Consistency":
        """How well the finished store fits the data. It is worked out and reported only once."""
        from svct_tools.jobs.reconstruct.consistency import report_consistency

        if self._consistency is None:
            A = self.sinograms.acquisition.operator(self.hardware.device(), self.request.backend)
            self._consistency = report_consistency(store, self.sinograms, self.request.settings, A)
        return self._consistency

    def _plan(self) -> Plan:
        from svct_tools.physics import blocks

        sinograms, source, request = self.sinograms, self.sinograms.array, self.request
        links = {role: link for role, link in source.links.items() if role != "prior"}
        links["sinograms"] = source.link
        options = request.as_recipe() | sinograms.changes
        options |= {"engine_revision": REVISION, "slab_revision": blocks.REVISION}
        if self.prior:
            links["prior"] = self.prior.link
            options["prior_source_revision"] = adapter_digest(self.prior.card)
        inputs = {role: links[role].id for role in links if role in ("sinograms", "prior")}
        return Plan(
            f"{short_name(source)}-{request.settings.name}",
            "reconstructions",
            (sinograms.count, request.samples, sinograms.size, sinograms.size),
            Recipe("reconstruct", options, inputs),
            links,
            source.history,
            blocks.slab_thickness(sinograms.acquisition) or 1,
            frames=sinograms.frames,
        )

    def _start(self) -> Work:
        """Load and estimate all that the work needs. A finished store never gets this far."""
        from svct_tools.jobs.reconstruct.engine import Reconstructor
        from svct_tools.jobs.reconstruct.volume import decide_volume

        sinograms, request = self.sinograms, self.request
        volume, attributes = decide_volume(sinograms, request, self.prior)
        engine = Reconstructor(sinograms, self.prior, request, self.hardware, volume)
        if self.prior and sinograms.measured and engine.device.type == "cpu":
            _advise_if_long(sinograms, request.samples, engine.units.size)
        spent = defaultdict[str, float](float)

        def compute(rows: Sequence[int], advance: Advance) -> Any:
            began = perf_counter()
            images = engine.draw(rows, request, advance)
            spent["rows"] += len(rows)
            spent["seconds"] += perf_counter() - began
            spent["evaluations"] = engine.meter.evaluations
            return images

        def finish(store: Store) -> None:
            if engine.effective_sizes:
                _report_particles(engine.effective_sizes, request.settings.copies)
            engine.operator.cache_clear()  # The check builds a projector, and two may not fit.
            self.consistency(store)
            if line := describe_conversion(store):
                say(line)

        inherited, units = sinograms.array.attributes | sinograms.changes, engine.units
        attributes |= {name: inherited[name] for name in INHERITED if name in inherited}
        attributes |= {
            "method": request.settings.name,
            "prior": self.prior and self.prior.name,
            "sigma_y": sinograms.sigma_y,
            "scale": float(abs(units.scale)),
            "sampled": {"zoom": units.zoom, "sigma_y": units.sigma_y(sinograms.acquisition)},
        }
        if sinograms.positions != list(range(sinograms.count)):
            attributes["positions"] = sinograms.positions
        batch = max(1, engine.batch_size // request.samples)
        at_once = batch if sinograms.acquisition.separable else self.plan.together
        return Work(compute, at_once, attributes, finish, spent)


def _advise_if_long(sinograms: Sinograms, samples: int, size: int) -> None:
    images, views = sinograms.total * samples, sinograms.views
    less = "--frames 0 --bin 2" if sinograms.frames else "--slices 0 --bin 2 --crop"
    if images * (views + NETWORK_VIEWS) * size**2 > LONG_JOB:
        say(
            f"Drawing {images:,} samples of {size} x {size} from {views:,} views may take hours "
            f"on a CPU. For a first look, give {less}, or --method fbp."
        )


def _report_particles(sizes: Sequence[float], particles: int) -> None:
    say(
        f"Effective sample size: {fmean(sizes):.1f} of {particles} particles on average, "
        f"and {min(sizes):.1f} in the worst run"
    )
    if fmean(sizes) < min(2, particles / 2):
        warn("the particles collapse, so they add little here. Raise --particles or --steps.")
