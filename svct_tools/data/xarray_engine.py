"""The engine with which xarray opens a store. Its own takes only Zarr groups, and not an array."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import xarray
from xarray.backends import BackendArray, BackendEntrypoint
from xarray.core import indexing

from svct_tools.data.units import Units, time_axis
from svct_tools.errors import SvctError
from svct_tools.store.plan import DIMENSIONS
from svct_tools.store.store import Store, is_store


class StoreEngine(BackendEntrypoint):
    description = "Open the stores of svct"

    def guess_can_open(self, filename_or_obj: Any) -> bool:
        return isinstance(filename_or_obj, str | os.PathLike) and is_store(Path(filename_or_obj))

    def open_dataset(
        self, filename_or_obj: Any, *, drop_variables: str | Iterable[str] | None = None
    ) -> xarray.Dataset:
        """One variable, named by the store's kind. An unfinished store is refused."""
        if not self.guess_can_open(filename_or_obj):
            raise SvctError(f"{filename_or_obj} is not a store.")
        store = Store(Path(filename_or_obj))
        store.require_complete()
        units = Units.of(store) if store.kind in ("images", "reconstructions") else Units()
        names = ("t", *DIMENSIONS[store.kind])[-len(store.shape) :]
        values = indexing.LazilyIndexedArray(_Values(store, units))
        data = xarray.Dataset({store.kind: (names, values, {"units": units.name})})
        if store.frames:
            time = time_axis(store)
            data.coords["t"] = "t", list(time.values), {"units": time.unit or "frame"}
        return data.drop_vars(drop_variables or [], errors="ignore")


class _Values(BackendArray):
    """A store's values in its units. They are read only when they are needed."""

    def __init__(self, store: Store, units: Units) -> None:
        self.array, self.units, self.shape = store.array, units, store.shape
        self.dtype = units.values(np.zeros(1, np.float32)).dtype

    def __getitem__(self, key: Any) -> np.ndarray:
        support = indexing.IndexingSupport.BASIC
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[int | slice, ...]) -> np.ndarray:
        return np.asarray(self.units.values(np.asarray(self.array[key])))
