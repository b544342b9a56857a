import subprocess
import sys
from unittest.mock import MagicMock

import numba
import pytest

from cablewatch.monitor import warming

JUDGE_A_BURST = """
import numpy
from cablewatch.diagnoses.burst import cleaning, features
from cablewatch.dsp.explaining import explain_compiling

explain_compiling(print)
features.network_input(cleaning.prepared(numpy.arange(2048)), None)
"""


@pytest.mark.parametrize("compiles", [0, 2])
def test_one_helper_runs_for_as_long_as_there_is_compiling(compiles, monkeypatch):
    monkeypatch.setattr(subprocess, "Popen", start := MagicMock())
    warming.warm_up(lambda: [numba.njit(lambda: 1)() for _ in range(compiles)])
    assert start.call_count == start.return_value.terminate.call_count == bool(compiles)


def test_the_helper_leaves_the_monitor_none_of_a_bursts_measures_to_compile(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    subprocess.run([sys.executable, "-m", warming.__name__], check=True)
    assert subprocess.check_output([sys.executable, "-c", JUDGE_A_BURST]) == b""
