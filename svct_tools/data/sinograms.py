"""Sinograms with their acquisition, from a store's attributes and the user's options."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from svct_tools.console import say, warn
from svct_tools.data.arrays import Array, follow, read_rows
from svct_tools.errors import SvctError

if TYPE_CHECKING:
    import numpy as np
    from torch import Tensor

    from svct_tools.physics.acquisition import Acquisition
    from svct_tools.physics.frame import Frame
    from svct_tools.physics.operator import Operator
    from svct_tools.sampling.measurement import Measurement


def read_angles(spec: str) -> list[float]:
    """The value of `--angles`, in radians."""
    from svct_tools.formats.scans.angles import parse_angles
    from svct_tools.scan.angles import to_radians

    values, stated = parse_angles(spec)
    radians, used, doubt = to_radians(values, stated)
    hint = "" if stated else " (end --angles with deg or rad to say which)"
    say(f"Angles: {len(radians)}, read as {used}{hint}")
    if doubt:
        warn(doubt)
    return radians.tolist()


@dataclass(frozen=True)
class Sinograms:
    """`given` has what the user's options or file state, under the names of the attributes."""

    array: Array
    given: dict[str, Any]

    @classmethod
    def of(
        cls,
        array: Array,
        sigma_y: float | None = None,
        angles: str | None = None,
        size: int | None = None,
        source: float | None = None,
        positions: list[float] | None = None,
    ) -> "Sinograms":
        if sigma_y is not None:
            check_sigma_y(sigma_y)
        given = {"sigma_y": sigma_y, "angles": angles and read_angles(angles), "size": size}
        given |= {"source": source, "positions": positions}
        sinograms = cls(array, {name: value for name, value in given.items() if value is not None})
        radians = sinograms.stated("angles")
        if radians is not None and len(radians) != array.shape[1]:
            raise SvctError(
                f"{array.path} has {array.shape[1]} views, but there are {len(radians)} angles. "
                "Check --angles."
            )
        return sinograms

    def stated(self, name: str) -> Any:
        return self.given.get(name, self.array.attributes.get(name))

    @property
    def count(self) -> int:
        """The slices of a result. A cone beam has more rows than that, to see them."""
        return len(self.stated("cone")["slices"] if self.stated("cone") else self.array)

    @property
    def views(self) -> int:
        return self.array.shape[1]

    @property
    def size(self) -> int:
        """Of the grid that it is reconstructed on."""
        return self.stated("size") or self.array.shape[2]

    @property
    def sigma_y(self) -> float | None:
        return self.stated("sigma_y")

    @property
    def scale(self) -> float:
        """The image value that a prior sees as 1."""
        return self.stated("scale") or 1.0

    @property
    def positions(self) -> list[float]:
        """Each slice's place along the axis, in pixels of the result."""
        return [float(z) for z in self.stated("positions") or range(len(self.array))]

    @property
    def measured(self) -> bool:
        """Whether they were read from a scan's file."""
        return bool(self.stated("findings"))

    @cached_property
    def acquisition(self) -> "Acquisition":
        from svct_tools.physics.acquisition import Acquisition

        found = Acquisition.from_attributes(
            self.array.attributes | self.given, *self.array.shape[1:]
        )
        return replace(found, smooth_share=0.0) if "sigma_y" in self.given else found

    @property
    def changes(self) -> dict[str, Any]:
        """What the options make other than the store has it, for a recipe."""
        own = Sinograms(self.array, {})
        usual = {"sigma_y": own.sigma_y, "angles": own.stated("angles"), "size": own.size}
        # The positions follow from options that are already in the store's own recipe.
        usual |= {"source": own.stated("source"), "positions": self.stated("positions")}
        changes = {name: value for name, value in self.given.items() if value != usual[name]}
        if "sigma_y" in self.given and "noise" in self.array.links:
            changes["sigma_y"] = self.sigma_y  # It evens out the levels, whatever its value.
            changes["noise_revision"] = None if self.noise is None else 2
        return changes

    @cached_property
    def noise(self) -> Array | None:
        """Each reading's standard deviation, with inf where it is dead, if they are not all alike.

        `--sigma-y` replaces the levels, but a dead reading stays dead.
        """
        if "noise" not in self.array.links:
            return None
        try:
            levels = follow(self.array, "noise", "--sigma-y")
        except SvctError:
            if "sigma_y" not in self.given:
                raise
            warn(f"the noise levels of {self.array.path} are lost, so no reading counts as dead.")
            return None
        return levels if "sigma_y" not in self.given or _has_dead(levels) else None

    def object_frame(self) -> "Frame | None":
        """Where a measured scan's object lies, if that is well inside the grid."""
        from svct_tools.scan.shadows import find_frame

        if not self.measured or self.acquisition.values != "integrals" or self.stated("field"):
            return None
        each = (self.read([row])[0] for row in range(len(self.array)))
        return find_frame(each, self.acquisition.geometry, self.sigma_y or 0.0)

    def read(self, rows: Sequence[int]) -> "np.ndarray":
        """Ascending rows."""
        return read_rows(self.array, rows)

    def integrals(self, items: Sequence[int]) -> "Tensor":
        """Those that go with items of a result, which tell what size of value to expect."""
        import torch

        if cone := self.acquisition.cone:
            rows = (cone.rows.index(cone.slices[item]) for item in items)
            return torch.cat([torch.from_numpy(self.read([row])) for row in rows])
        return self.acquisition.operator().integrals(torch.from_numpy(self.read(items)))

    def inverse(self, item: int) -> "Tensor":
        """One item of a result, by FBP or FDK."""
        import torch

        from svct_tools.physics.cone import spread_of

        acquisition, rows = self.acquisition, [item]
        if cone := acquisition.cone:
            slab = cone.only([cone.slices[item]], spread_of(acquisition.geometry))
            acquisition, rows = replace(acquisition, cone=slab), [*map(cone.rows.index, slab.rows)]
        return acquisition.operator().inverse(torch.from_numpy(self.read(rows)))[0]

    def measurement(self, rows: Sequence[int], A: "Operator") -> "Measurement":
        """Ascending rows, for this acquisition's operator."""
        import torch

        from svct_tools.sampling.measurement import Measurement

        y, relative = torch.from_numpy(self.read(rows)).to(A.device), None
        if self.noise is not None:
            levels = torch.from_numpy(read_rows(self.noise, rows, finite=False)).to(A.device)
            typical = None if "sigma_y" in self.given else self.sigma_y
            relative = levels / typical if typical else levels.where(levels.isinf(), 1)
        return Measurement(A, y, self.sigma_y or 0.0, relative, self.acquisition.smooth_share)


def _has_dead(levels: Array) -> bool:
    import numpy as np

    return any(np.isinf(levels.read(row, row + 1)).any() for row in range(len(levels)))


def check_sigma_y(sigma_y: float) -> None:
    if not 0 <= sigma_y < float("inf"):
        raise SvctError(f"--sigma-y must be a finite number from 0 up, not {sigma_y}.")
