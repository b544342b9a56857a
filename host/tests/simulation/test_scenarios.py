import itertools
import subprocess
import sys

import numpy as np
import pytest

from cablewatch.simulation.scenarios import DEFAULT_SCENARIO, SCENARIOS
from cablewatch.simulation.sensors import FrontEnd

RATE_HZ, CYCLE = 4000.0, 80


def record(name, seconds, seed=0):
    return np.hstack(list(itertools.islice(SCENARIOS[name].signal(RATE_HZ, seed), seconds * 10)))


def spans_s(flags):
    """The start and end of each run of flags, bridging gaps of up to half a second."""
    times_s = np.flatnonzero(flags) / RATE_HZ
    runs = np.split(times_s, np.flatnonzero(np.diff(times_s) > 0.5) + 1)
    return [(run[0], run[-1]) for run in runs]


def test_listing_scenarios_does_not_load_numba():
    code = "import sys, cablewatch.simulation.scenarios; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
    assert DEFAULT_SCENARIO in SCENARIOS


@pytest.mark.parametrize(
    "name", [name for name in SCENARIOS if name not in ("tunnel", "ground-fault")]
)
def test_the_signal_is_seamless_and_fits_its_sensors(name):
    scenario, values = SCENARIOS[name], record(name, 30)
    assert " ".join(channel.name for channel in scenario.channels) == "Ia Ib Ic In Va Vb Vc"
    change = np.abs(values[:, CYCLE:7900] - values[:, : 7900 - CYCLE])
    assert change[:4].max() < 0.005 * values[:3, :CYCLE].max()
    assert change[4:].max() < 0.005 * values[4:, :CYCLE].max()
    assert np.abs(FrontEnd(scenario.sensors, RATE_HZ).convert(values)).max() < 8191


def test_the_bus_is_seamless_and_fits_its_sensors():
    """Its channels are three voltages, then residual currents that carry no load."""
    scenario, values = SCENARIOS["ground-fault"], record("ground-fault", 30)
    change = np.abs(values[:, CYCLE:7900] - values[:, : 7900 - CYCLE])
    assert change[:3].max() < 0.005 * values[:3, :CYCLE].max()
    assert change[3:].max() < 0.05
    assert np.abs(FrontEnd(scenario.sensors, RATE_HZ).convert(values)).max() < 8191


def test_a_healthy_feeder_switches_but_never_faults():
    values = record("healthy", 60)
    assert len(spans_s(np.abs(values[:3, CYCLE:] - values[:3, :-CYCLE]).max(axis=0) > 20.0)) > 15
    assert np.abs(values[:4]).max() < 900.0
    assert np.abs(values[4:]).reshape(3, -1, CYCLE).max(axis=2).min() > 0.9 * 8980.0


@pytest.mark.parametrize("seed", range(3))
def test_a_failing_joint_arcs_on_one_phase(seed):
    values = record("failing-joint", 16, seed)
    arcs = spans_s(np.abs(values[1]) > 1000.0)
    assert arcs[0][0] == pytest.approx(2.0, abs=0.02)
    assert [round((end - start) * 50.0) for start, end in arcs] == [0, 0, 2, 0]
    assert np.abs(values[[0, 2]]).max() < 1000.0


def test_an_earth_fault_comes_and_goes_and_then_stays():
    values = record("earth-fault", 22)
    displaced = spans_s(np.abs(values[4:].mean(axis=0)) > 4000.0)[:5]
    assert [round(end - start) for start, end in displaced] == [0, 0, 0, 0, 5]
    # The first swing of residual current opposes the residual voltage's only on a faulted feeder.
    firsts = [round(start * RATE_HZ) for start, _ in displaced]
    directions = [np.sign(values[3, k - 4 : k + 1].sum() * values[4:, k].sum()) for k in firsts]
    assert directions == [-1, -1, 1, -1, -1]
