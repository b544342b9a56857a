"""The grid and the wide family against closed forms."""

import numpy as np
import pytest

from cablewatch.power.phasors import fit_phasors
from cablewatch.simulation import family, grid
from cablewatch.simulation.network import EARTHS, Branch, Current, phases
from cablewatch.simulation.solver import Solver
from cablewatch.simulation.substation import ROTATION
from cablewatch.simulation.transmission import ShortCircuit, short_circuit

Z, PHASE_OHM, EARTH_OHM = 1 + 3.1416j, 2.0, 1.5
Z1, Z0 = Z + PHASE_OHM, Z + PHASE_OHM + 3 * EARTH_OHM


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("AG", 3 / (2 * Z1 + Z0)),
        ("CA", np.sqrt(3) / (2 * Z1)),
        ("ABC", 1 / Z1),
        ("CAG", np.sqrt(3) * (Z0 - ROTATION[1] * Z1) / (Z1 * Z1 + 2 * Z1 * Z0)),
    ],
)
def test_fault_currents_are_those_of_the_sequence_networks(kind, expected):
    source = Branch("source", EARTHS, phases("bus"), 1.0, 0.01, {1: 1e5 * ROTATION})
    fault = short_circuit(ShortCircuit(((0.01, kind),), (PHASE_OHM,) * 3, EARTH_OHM), phases("bus"))
    (current,) = Solver([source, *fault], [Current("source")], 50.0, 2e-5).run(6000)
    assert current[-1000:].max() == pytest.approx(1e5 * abs(expected), rel=0.003)


def test_the_grid_starts_steady_near_its_rated_voltage():
    for seed in range(3):
        values = grid.simulate(grid.draw(seed))
        assert values.shape[:2] == (15, 6)
        voltages = np.abs(fit_phasors(values[:, 3, :333], grid.RATE_HZ / grid.LINE_HZ))
        assert voltages * np.sqrt(3) == pytest.approx(grid.VOLTAGE_V, rel=0.06)
        # Point 14 is the far end of line 10: what enters at one end leaves at the other.
        assert np.abs(values[10, :3, :333] + values[14, :3, :333]).max() < 1.0


def test_the_family_spans_its_range_and_is_repeatable():
    networks = [family.draw_fault(seed).network for seed in range(300)]
    volts = [network.plant.voltage_v for network in networks]
    assert (min(volts), max(volts)) == (400.0, 735e3)
    assert len({network.plant.neutral.earthing for network in networks}) == 4
    for feature in ("infeed", "machine", "series_compensation", "shunt_compensation"):
        assert 5 < sum(bool(getattr(network, feature)) for network in networks) < 250
    once, again = (family.simulate(family.draw_fault(3), 1000.0, 0.15).ends for _ in range(2))
    assert np.array_equal(once, again)
