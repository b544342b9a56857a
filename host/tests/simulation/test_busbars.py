import numpy as np
import pytest

from cablewatch.power.phasors import fit_phasors
from cablewatch.simulation import busbars, earth_faults
from cablewatch.simulation.busbars import Busbar, Circuit, EarthFault
from cablewatch.simulation.substation import Cable, Load, Neutral
from cablewatch.simulation.timelines import demo_plant


@pytest.mark.parametrize(
    ("neutral", "admittance"),
    [
        (Neutral("isolated"), lambda b: 1j * b),
        (Neutral("coil", tuning=1.1, damping=0.1), lambda b: b * (0.1055 - 0.1j)),
        (Neutral("resistor", 40.0), lambda b: 1 / 40 + 1j * b),
    ],
)
def test_the_steady_state_is_the_textbooks(neutral, admittance):
    plant = demo_plant(50.0, neutral)
    circuits = tuple(Circuit((Cable(km),), Load(5.0), loss_tangent=1e-4) for km in (1.0, 2.0, 3.0))
    parts = busbars.fault_parts(EarthFault(1, 0, 0, 0.01, 500.0))
    steps = busbars.solve(Busbar(plant, circuits), parts, 5e-5, 0.3)
    phasors = fit_phasors(steps[:, -400:], 400.0).reshape(4, 3)
    neutral_v, residuals = phasors[0].mean(), phasors[1:].sum(axis=1)

    susceptances = np.array([plant.omega * circuit.capacitance_f for circuit in circuits])
    emf = phasors[0, 0] - neutral_v
    expected_v = -emf / (1 + 500.0 * admittance(susceptances.sum()))
    expected_a = 1j * susceptances * expected_v + [0, (emf + expected_v) / 500.0, 0]
    assert neutral_v == pytest.approx(expected_v, rel=0.02)
    assert residuals == pytest.approx(expected_a, rel=0.02)


def test_random_faults_cover_what_the_docs_say():
    drawn = [earth_faults.draw(seed) for seed in range(300)]
    assert {len(busbar.circuits) for busbar, _, _ in drawn} == set(range(2, 13))
    assert {b.plant.neutral.earthing for b, _, _ in drawn} == {"isolated", "coil", "resistor"}
    assert {kind for _, _, kind in drawn} == set(earth_faults.KINDS)
    ohms = [fault.resistance_ohm for _, fault, _ in drawn]
    assert 1 <= min(ohms) < 1.5
    assert 4000 < max(ohms) <= 5000
    assert earth_faults.draw(7) == drawn[7]
