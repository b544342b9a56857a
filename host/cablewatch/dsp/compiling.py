"""How this package's kernels are compiled: no interpreter lock, no reference counts, cached."""

import contextlib
import functools
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.extending import register_jitable

# Without numba's runtime a kernel cannot allocate, and passing an array costs no atomic count.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


@functools.cache
def _sources_crc(folder: Path) -> int:
    """Of this package and the kernel's own, where the steps that it calls are."""
    paths = {*Path(__file__).parent.glob("*.py"), *folder.glob("*.py")}
    return zlib.crc32(b"".join(map(Path.read_bytes, sorted(paths))))


def step[Function: Callable[..., Any]](function: Function) -> Function:
    """Mark a function that only compiled code calls. It is inlined there."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, on first use with each type of argument."""
    # numba's cache watches only the kernel's own file, and takes no notice of NUMBA_BOUNDSCHECK.
    crc = _sources_crc(Path(function.__code__.co_filename).parent)
    checked = getattr(numba.config, "BOUNDSCHECK", None) or 0
    function.__qualname__ += f"_{crc:08x}_{checked}"  # the name of its cache files
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no folder can be written: compile on each start
        compiled.enable_caching()
    return cast(Function, compiled)
