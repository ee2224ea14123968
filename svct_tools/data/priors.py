"""Name the prior that a job uses."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from svct_tools.console import say
from svct_tools.data.arrays import Array
from svct_tools.errors import SvctError
from svct_tools.priors.card import SHIPPED, find_prior, read_card
from svct_tools.store.fingerprint import fingerprint
from svct_tools.store.links import Link

DEFAULT_PRIOR = "generic"


@dataclass(frozen=True)
class PriorFile:
    path: Path
    card: dict[str, Any]
    link: Link

    @classmethod
    def open(cls, name: str | Path) -> "PriorFile":
        path = find_prior(name)
        card, identity = read_card(path), fingerprint([path])
        shipped = path.parent == SHIPPED
        return cls(
            path, card, Link(identity, name=path.stem) if shipped else Link(identity, (path,))
        )

    @property
    def closed_form(self) -> bool:
        return self.card["arch"] in ("gaussian", "mixture")

    @property
    def any_size(self) -> bool:
        return self.card["arch"] in ("small", "gaussian") and self.card.get("rank") == 0

    @property
    def name(self) -> str:
        return self.path.stem.removesuffix(f"-{self.card.get('id')}")


def choose_prior(name: str | None, sinograms: Array) -> PriorFile:
    """The one named, or else the one that drew the images, or else the default."""
    if (name := name or prior_that_made(sinograms)) is None:
        say(f"Prior: {DEFAULT_PRIOR} (the default; --prior)")
    return PriorFile.open(name or DEFAULT_PRIOR)


def prior_that_made(array: Array) -> str | None:
    """The name or the path of the prior that an array links to, if it has one."""
    if (link := array.links.get("prior")) is None:
        return None
    for name in [link.name] if link.name else map(str, filter(Path.is_file, link.places)):
        if PriorFile.open(name).link.id == link.id:
            return name
    if link.name:
        raise SvctError(
            f"{array.path} comes from the prior {link.name}, which has changed in this version of "
            f"svct. Make it again, or give --prior {link.name} to go on anyway."
        )
    raise SvctError(
        f"{array.path} comes from the prior {link.places[0]}, which has since been moved or "
        "changed. Give --prior."
    )
