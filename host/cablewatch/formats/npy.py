"""NumPy's `.npy` and `.npz` files. Pickled objects are never loaded."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cablewatch.core.errors import InputError
from cablewatch.formats.parts import Options, Part, check_unpacked_size, library_errors
from cablewatch.formats.table.arrays import column_parts, named_columns, variable_parts
from cablewatch.formats.units import split_unit


def parts(path: Path, options: Options) -> Iterator[Part]:
    loaded = _load(path)
    if not isinstance(loaded, np.ndarray):
        with loaded, library_errors("NumPy archive"):
            check_unpacked_size(sum(entry.file_size for entry in loaded.zip.infolist()))
            variables = dict(loaded)
        yield from variable_parts("NumPy archive", variables, options)
        return
    columns = named_columns("", loaded) if loaded.size else []
    if not columns:
        raise InputError(
            f"it holds {loaded.dtype} shaped {loaded.shape}, not real numbers in rows and columns"
        )

    def fetch(rows: slice) -> list[NDArray[Any]]:
        # Mapped afresh, because the pages of a lasting map would all stay in memory.
        return [np.array(column[rows]) for _, column in named_columns("", _load(path))]

    titles = [split_unit(name) for name, _ in columns]
    yield from column_parts("NumPy array", titles, len(columns[0][1]), fetch, options)


def _load(path: Path) -> Any:
    with library_errors("NumPy file"):
        try:
            return np.load(path, mmap_mode="r", allow_pickle=False)
        except ValueError as error:
            if "mmap length" in str(error):
                raise InputError("its header declares more samples than the file holds") from error
            raise
