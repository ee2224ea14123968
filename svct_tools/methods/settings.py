"""A method with its sampler and options, as the user gave them and with defaults filled in."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from svct_tools.errors import SvctError
from svct_tools.methods.declaration import Method, Value
from svct_tools.methods.registry import DEFAULT_METHOD, METHODS, as_method, find_method
from svct_tools.methods.shipped import shipped_value
from svct_tools.sampling.schedules import find_schedule, sampler_revision

# These options have flags of their own, under which a recipe records them.
FLAGS = ("weight", "particles")


@dataclass(frozen=True)
class Settings:
    """In the result of `resolved`, None means that it does not apply.

    `lender` is the shipped prior whose tuned value stands in for this prior's own.
    """

    method: str | Method = DEFAULT_METHOD
    sampler: str | None = None
    steps: int | None = None
    options: Mapping[str, Value] = field(default_factory=dict)
    lender: str | None = None

    @cached_property
    def declared(self) -> Method:
        return find_method(self.method) if isinstance(self.method, str) else as_method(self.method)

    @property
    def name(self) -> str:
        return self.method if isinstance(self.method, str) else "this method"

    @property
    def copies(self) -> int:
        """How many images each sample holds in memory."""
        return int(self.options[self.declared.copies]) if self.declared.copies else 1

    @property
    def usual_steps(self) -> int:
        """The default number of steps, for a method that has a sampler."""
        schedule = find_schedule(self.sampler or self.declared.sampler or "")
        return self.declared.steps or schedule.steps

    def with_options(self, **options: Value | None) -> "Settings":
        given = {name: value for name, value in options.items() if value is not None}
        return replace(self, options={**self.options, **given})

    def resolved(self, views: int, prior: str | None = None) -> "Settings":
        """`prior` names a shipped one, whose tuned values are then the defaults."""
        method = self.declared
        given = {name: self.parsed(name, value) for name, value in self.options.items()}
        defaults = {n: o.default for n, o in method.options.items() if o.default is not None}
        options = defaults | given
        if method.sampler is None:
            return Settings(self.method, options=options)
        sampler = self.sampler or method.sampler
        usual = self.usual_steps  # It also checks the sampler's name.
        steps = self.steps or usual
        if steps < method.min_steps:
            raise SvctError(f"--steps must be {method.min_steps} or more, not {steps}.")
        settings = Settings(self.method, sampler, steps, options)
        if method.tuning is None or method.tuning.option in given:
            return settings
        tuned = shipped_value(
            self.name, method.tuning, settings.untuned, views, sampler, steps, prior
        )
        if tuned is None:
            return settings
        options[method.tuning.option] = tuned.value
        return replace(settings, lender=None if tuned.prior == prior else tuned.prior)

    @property
    def untuned(self) -> dict[str, Value]:
        """The options beside the one that `tune` searches."""
        tuned = self.declared.tuning and self.declared.tuning.option
        return {name: value for name, value in self.options.items() if name != tuned}

    def as_recipe(self) -> dict[str, Any]:
        """The options of the command that gives these settings, and the revisions of its code."""
        stated = dict(self.options)
        return {
            "method": self.name,
            "sampler": self.sampler,
            "steps": self.steps,
            **{name: stated.pop(name, None) for name in FLAGS},
            "set": stated or None,
            "revision": self.declared.revision,
            "source_revision": self.declared.source_digest,
            "sampler_revision": sampler_revision(self.sampler),
        }

    def no_closed_form(self, prior: str) -> SvctError:
        return SvctError(
            f"--method {self.name} needs a posterior in closed form, and {prior} is a network. Use "
            f"a prior from `svct train --arch gaussian` or `mixture`, or --method {DEFAULT_METHOD}."
        )

    def parsed(self, name: str, value: Value) -> Value:
        options = self.declared.options
        if name in options:
            return options[name].parse(name, value)
        owners = [other for other, method in METHODS.items() if name in method.options]
        raise SvctError(
            f"{self.name} has no {name}"
            + (f", which is for --method {' or '.join(owners)}. " if owners else ". ")
            + (f"Its options are {', '.join(options)}." if options else "It has no options.")
        )


def options_in_recipe(recipe: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The options in a reconstruction's recipe, with the tuned one apart."""
    stated = {name: value for name, value in recipe.items() if name not in ("method", "set")}
    stated |= recipe.get("set", {})
    try:
        method = find_method(recipe["method"]) if "method" in recipe else None
    except SvctError:  # A store can be scored where its plug-in is not installed.
        method = None
    tunable = method.tuning.option if method and method.tuning else "weight"
    tuned = {tunable: stated.pop(tunable)} if tunable in stated else {}
    return stated, tuned
