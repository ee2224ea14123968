"""What a detector may respond to. Options and stores are checked by it, so it imports no maths."""

from typing import Literal, NamedTuple

Response = Literal["integrals", "deflections"]


class Traits(NamedTuple):
    label: str
    length_power: int
    """Measurements grow with this power of the number of pixels across the same object."""


RESPONSES: dict[Response, Traits] = {
    "integrals": Traits("line integral", 1),
    "deflections": Traits("deflection", 0),
}
