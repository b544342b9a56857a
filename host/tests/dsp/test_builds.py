"""The kernels under other compiler settings, each in a process of its own."""

import os
import subprocess
import sys

import numpy as np
import pytest

# Every remainder of the vector width, with the most extrema, the fewest, and plateaus.
SWEEP = """
import sys
import numpy as np
from cablewatch.dsp import ceemdan, emd

results, plain = [], []
for n in [*range(9, 76), 127, 128, 129, 1001]:
    t, rng = np.arange(n), np.random.default_rng(n)
    white = rng.normal(size=n)
    steps = np.repeat(white, rng.integers(1, 20, n))[:n]
    batch = np.array([white, (-1) ** t * (9 + white), np.sin(11 * t / n), steps])
    results.append([ceemdan(batch, ensemble=4, dtype=dtype) for dtype in ("f4", "f8")])
    plain.append(emd(batch, modes=1, max_sifts=1, dtype="f8"))  # no noise breaks the ties
single, double = np.concatenate(results, axis=-1)
np.savez(sys.argv[1], single=single, double=double, emd=np.concatenate(plain, axis=-1))
"""

OVERRUN = """
import numba
import numpy as np
from cablewatch.dsp.vectors import lanes, store

@numba.njit
def fill(array, overrun):
    store(array, len(array) - lanes(array) + overrun, 1.0)

memory = np.zeros(200)
fill(memory[50:100], 0)
for overrun in 1, -50:
    try:
        fill(memory[50:100], overrun)
    except IndexError:
        print("caught")
"""


def run(script, *arguments, **settings):
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, env=os.environ | settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def sweep(folder, **settings):
    run(SWEEP, str(folder / "rows.npz"), **settings)
    with np.load(folder / "rows.npz") as saved:
        return dict(saved)


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    return sweep(tmp_path_factory.mktemp("native"))


@pytest.mark.parametrize("cpu", [{}, {"NUMBA_CPU_NAME": "generic"}], ids=["native", "generic"])
def test_every_access_is_in_bounds_and_results_agree(native, tmp_path, cpu):
    checked = sweep(tmp_path, NUMBA_BOUNDSCHECK="1", **cpu)
    for name in "double", "emd":
        np.testing.assert_allclose(checked[name], native[name], rtol=0, atol=1e-9)
    # In float32, a last-bit difference now and then moves an extremum by a sample.
    assert np.quantile(np.abs(checked["single"] - native["single"]), 0.99) < 1e-4


def test_the_bounds_checks_cover_whole_vectors():
    assert run(OVERRUN, NUMBA_BOUNDSCHECK="1").split() == ["caught", "caught"]


def test_importing_loads_no_more_of_scipy_than_numba_does():
    loaded = "import sys, {}; print(sorted(m for m in sys.modules if m.startswith('scipy')))"
    assert run(loaded.format("cablewatch.dsp")) == run(loaded.format("numba"))
