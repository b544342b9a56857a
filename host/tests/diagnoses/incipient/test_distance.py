import numpy as np
import pytest

from cablewatch.core.site import BaySettings, Line, Site
from cablewatch.simulation import cases


def site_with(line):
    return Site(bay=(BaySettings("cable", ("Ia", "Ib", "Ic"), ("Va", "Vb", "Vc"), line=line),))


def test_a_reactance_with_an_arc_at_its_end(feeder, diagnose):
    f = feeder(rate_hz=9600)
    f.arc(half_cycles=1)
    # 2 km of j0.2 Ω/km, with a zero sequence like the positive one, and 800 V of arc.
    fault_a = f.values[0] - 141 * np.sin(f.angles[0] - 0.3)
    burning = np.abs(fault_a) > 20
    slope = 4000 * np.sin(f.angles[0]) + 141 * np.cos(f.angles[0] - 0.3)
    f.values[3, burning] = (0.4 * slope + 800 * np.sign(fault_a))[burning]
    (finding,) = diagnose(f.values, f.rate_hz, site=site_with(Line(5, (0, 0.2), (0, 0.2))))
    assert finding.evidence["distance_km"] == pytest.approx(2, abs=0.02)
    assert " km out" in finding.summary


@pytest.mark.parametrize("kind", ["sub-cycle-high", "multi-cycle-high", "sub-cycle-phases"])
def test_the_band_holds_the_joint_of_a_solved_cable(diagnose, kind):
    inside = []
    for seed in range(100, 112):
        case = cases.draw(kind, seed)
        cable, joint_at = case.plant.feeder.cable, case.plant.feeder.joint_at
        z1, z0 = ((z.real, z.imag) for z in (cable.z1_ohm_per_km, cable.z0_ohm_per_km))
        values = cases.simulate(case, 6400.0, 0.33).values[[0, 1, 2, 4, 5, 6]]
        found = diagnose(values, 6400.0, site=site_with(Line(cable.length_km, z1, z0)))[0].evidence
        if "distance_km" in found:
            error_km = abs(found["distance_km"] - joint_at * cable.length_km)
            inside.append(error_km <= found["distance_error_km"])
    assert len(inside) >= 5  # an arc of tens of ohms gets no distance
    assert inside.count(False) <= 1


def test_no_distance_is_given_for_a_clipped_current(feeder, diagnose):
    f = feeder()
    f.arc()
    f.values[:3] = f.values[:3].clip(-1500, 1500)
    (finding,) = diagnose(f.values, f.rate_hz, site=site_with(Line(50, (0.1, 0.2), (0.5, 0.6))))
    assert "distance_km" not in finding.evidence
