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
    if name is not None:
        return PriorFile.open(name)
    link = sinograms.links.get("prior")
    if link is None:
        say(f"Prior: {DEFAULT_PRIOR} (the default; --prior)")
        return PriorFile.open(DEFAULT_PRIOR)
    candidates: list[str | Path] = (
        [link.name] if link.name else [*filter(Path.is_file, link.places)]
    )
    for prior in map(PriorFile.open, candidates):
        if prior.link.id == link.id:
            return prior
    if link.name:
        raise SvctError(
            f"{sinograms.path} comes from draws of the prior {link.name}, which has changed in "
            f"this version of svct. Draw them again, or give --prior {link.name} to go on anyway."
        )
    raise SvctError(
        f"{sinograms.path} comes from the prior {link.places[0]}, which has since been moved or "
        "changed. Give --prior."
    )
