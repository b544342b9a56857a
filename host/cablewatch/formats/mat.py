"""MATLAB files up to version 7, through SciPy."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from scipy.io import loadmat, whosmat
from scipy.io.matlab import matfile_version

from cablewatch.core.errors import InputError
from cablewatch.formats.parts import Options, Part, check_claim, check_unpacked_size, library_errors
from cablewatch.formats.table.arrays import variable_parts


def parts(path: Path, options: Options) -> Iterator[Part]:
    name = str(path)
    with library_errors("MATLAB file"):
        if matfile_version(name)[0] == 2:
            raise InputError("it is a version 7.3 MATLAB file; save it with the option -v7")
        declared = sum(math.prod(shape) for _, shape, _ in whosmat(name))
        check_claim(declared, path.stat().st_size)
        check_unpacked_size(8 * declared)
        variables = dict(_flattened("", loadmat(name, simplify_cells=True)))
    yield from variable_parts("MATLAB", variables, options)


def _flattened(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """The arrays inside structures, as Simulink's scopes and many instruments save them."""
    if isinstance(value, Mapping):
        label = value.get("label")
        for field, inner in value.items():
            if field == "values" and isinstance(label, str) and label:
                yield from _flattened(f"{name}.{label}", inner)
            elif not field.startswith("__"):
                yield from _flattened(f"{name}.{field}" if name else field, inner)
    elif isinstance(value, list):
        for place, inner in enumerate(value, 1):
            yield from _flattened(f"{name}{place}", inner)
    else:
        yield name, value
