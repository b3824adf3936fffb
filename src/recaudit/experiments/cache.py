"""Finished work, kept as plain arrays under a digest of all that it was made from."""

import hashlib
import io
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recaudit.data import ItemLists
from recaudit.tables import write_files

Arrays = Mapping[str, NDArray[Any]]


def digest(*parts: object) -> str:
    """Arrays and lists count by their content, anything else by its ``repr``."""
    total = hashlib.sha256()
    for part in parts:
        if isinstance(part, ItemLists):
            part = digest(part.offsets, part.items, part.n_items)
        elif isinstance(part, np.ndarray):
            part = part.dtype.str, part.shape, hashlib.sha256(part.tobytes()).hexdigest()
        total.update(f"{part!r}\n".encode())
    return total.hexdigest()[:32]


@dataclass(frozen=True)
class Cache:
    folder: Path

    def load(self, kind: str, key: str) -> Arrays | None:
        """None for an entry that is absent or damaged: either way it has to be made again."""
        try:
            with (self.folder / kind / f"{key}.npz").open("rb") as file:
                return dict(np.load(file, allow_pickle=False))
        except (FileNotFoundError, EOFError, ValueError, zipfile.BadZipFile):
            return None

    def save(self, kind: str, key: str, arrays: Mapping[str, Any]) -> None:
        archive = io.BytesIO()
        np.savez(archive, allow_pickle=False, **arrays)
        write_files({self.folder / kind / f"{key}.npz": archive.getvalue()})

    def fetch(self, kind: str, key: str, make: Callable[[], Arrays]) -> Arrays:
        if (arrays := self.load(kind, key)) is None:
            self.save(kind, key, arrays := make())
        return arrays
