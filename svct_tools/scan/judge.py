"""The rule that chooses among the ways in which a file can be read.

Each reading has a disagreement between its views, and a doubt: the factor by which it must lower
that disagreement to be as good as a usual reading.
"""

from collections.abc import Callable, Mapping
from typing import TypeVar

USUAL, UNUSUAL, UNLIKELY = 1.0, 1.05, 2.2
"""Doubts. What is merely unusual loses a tie, and what is unlikely needs strong evidence."""

Candidate = TypeVar("Candidate")


def winners(
    scored: Mapping[Candidate, tuple[float, float]], margin: Callable[[Candidate, Candidate], float]
) -> list[Candidate]:
    """The clear winner alone, or all that neither the data nor convention tells apart.

    `scored` has each one's disagreement and doubt, and two products of those differ clearly if
    their ratio is past `margin`. Of those that are not clearly worse than the best, the least
    doubtful win.
    """
    score = {each: disagreement * doubt for each, (disagreement, doubt) in scored.items()}
    best = min(score, key=score.__getitem__)
    close = [each for each in scored if score[each] <= score[best] * margin(best, each)]
    least = min(scored[each][1] for each in close)
    return [each for each in close if scored[each][1] == least]
