"""The rule that chooses among the ways in which a file can be read."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

USUAL, UNUSUAL = 1.0, 1.05
"""Doubts. What is merely unusual loses a tie, and nothing more."""
UNLIKELY = 2.2
"""The doubt of a reading that needs strong evidence."""


class Scored(Protocol):
    @property
    def disagreement(self) -> float:
        """How far the views contradict each other when they are read this way."""

    @property
    def doubt(self) -> float:
        """The factor by which it must lower the disagreement, to be as good as a usual reading."""


Candidate = TypeVar("Candidate", bound=Scored)


def winners(
    candidates: Sequence[Candidate], margin: Callable[[Candidate, Candidate], float]
) -> list[Candidate]:
    """The clear winner alone, or all that neither the data nor convention tells apart.

    Two scores differ clearly if their ratio is past `margin`. Of those that are not clearly worse
    than the best, the least doubtful win. They keep their order.
    """

    def score(candidate: Candidate) -> float:
        return candidate.disagreement * candidate.doubt

    best = min(candidates, key=score)
    close = [each for each in candidates if score(each) <= score(best) * margin(best, each)]
    least = min(each.doubt for each in close)
    return [each for each in close if each.doubt == least]
