"""How a store finds what it was made from, wherever the two have been moved."""

import os
from dataclasses import dataclass
from pathlib import Path

from svct_tools.store.work_folder import work_folder


@dataclass(frozen=True)
class Link:
    """An input's identity and the places where it may be. A shipped prior has a name instead."""

    id: str
    places: tuple[Path, ...] = ()
    name: str | None = None

    @classmethod
    def from_json(cls, saved: dict[str, str], owner: Path) -> "Link":
        if "name" in saved:
            return cls(saved["id"], name=saved["name"])
        beside = Path(os.path.normpath(owner.resolve().parent / saved["relative"]))
        unmoved = Path(saved.get("absolute", beside))
        return cls(saved["id"], (beside, unmoved, work_folder() / beside.name))

    def as_json(self, owner: Path) -> dict[str, str]:
        if self.name:
            return {"id": self.id, "name": self.name}
        place = next(filter(Path.exists, self.places), self.places[0]).resolve()
        folder = owner.resolve().parent
        try:
            relative = Path(os.path.relpath(place, folder))
        except ValueError:  # Windows has no relative path from one drive to another.
            relative = place
        saved = {"id": self.id, "relative": relative.as_posix()}
        # A full path can name a user or a patient. Only an input outside the folder needs one,
        # because it stays behind when the folder is moved.
        return saved if place.is_relative_to(folder) else saved | {"absolute": str(place)}
