"""Everything that a result was made from, as far as links can still be followed."""

from collections.abc import Iterable
from contextlib import suppress

from svct_tools.errors import SvctError
from svct_tools.priors.card import read_card
from svct_tools.store.links import Link
from svct_tools.store.store import Store, is_store, leads_to


def ancestors(sources: Iterable[Link]) -> set[str]:
    """The identities of `sources`, of their inputs, and so on back."""
    found: set[str] = set()
    seen, todo = set(), list(sources)
    while todo:
        link = todo.pop()
        found.add(link.id)
        for place in link.places:
            if (link.id, place) in seen:
                continue
            seen.add((link.id, place))
            with suppress(SvctError):  # It is damaged, or a file that names no inputs.
                if is_store(place) and link.id in ((store := Store(place)).recipe_id, store.id):
                    found |= {store.recipe_id, *store.attributes["recipe"]["inputs"].values()}
                    todo += store.links.values()
                elif place.is_file() and (card := read_card(place)) and leads_to(link, place):
                    found.update(card.get("recipe", {}).get("inputs", {}).values())
                    found.update(card.get("ancestors", ()))
    return found
