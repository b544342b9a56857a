import math
from dataclasses import replace

import numpy as np
import pytest

from cablewatch.simulation.cases import KINDS, draw, simulate
from cablewatch.simulation.sampling import Sampler
from cablewatch.simulation.substation import Neutral, fault_current_a

RATE_HZ = 4096.0
SEEDS = range(4)
FAULTS = {  # what clears each, and after how many cycles
    "sub-cycle": ("self", 0.0, 1.0),
    "multi-cycle": ("self", 1.0, 4.5),
    "breaker": ("breaker", 1.3, 8.5),
    "expulsion-fuse": ("fuse", 0.2, 8.0),
    "limiting-fuse": ("fuse", 0.0, 1.0),
    "persistent": ("none", 10.0, math.inf),
}


def on_nominal_frequency(case, **changes):
    return replace(case, plant=replace(case.plant, frequency_error_hz=0.0, **changes))


def phasors(values, end, cycle=80):
    turns = np.exp(-2j * np.pi * np.arange(end - cycle, end) / cycle)
    return values[..., end - cycle : end] @ turns * 2.0 / cycle


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_does_what_its_name_says(kind):
    expected = next((value for name, value in FAULTS.items() if name in kind), None)
    for seed in SEEDS:
        case = draw(kind, seed)
        result = simulate(case, RATE_HZ, 0.4)
        truth = result.truth
        assert result.values.shape == (7, 1638)
        assert np.abs(result.values[4:]).max() < 3.5 * case.plant.peak_v
        assert truth.fault == (expected is not None)
        if expected is None:
            assert (truth.load_lost > 0.95) == kind.endswith("opened") or kind == "voltage-dip"
            continue
        cleared_by, least, most = expected
        assert truth.cleared_by == cleared_by
        assert least < (truth.cycles or 15.0) < most
        assert truth.on_feeder == (not kind.startswith("neighbour"))
        assert 0.09 <= truth.inception_s < 0.12
        if cleared_by != "none":
            lost = {"self": (0, 0.02), "breaker": (0.99, 1), "fuse": (0.02, 0.62)}
            low, high = lost[cleared_by if truth.on_feeder else "self"]
            assert low <= truth.load_lost <= high


@pytest.mark.parametrize("kind", KINDS)
def test_nothing_moves_before_the_event(kind):
    case = on_nominal_frequency(draw(kind, 5))
    values = simulate(case, 80 * case.plant.line_hz, 0.12).values[:, :350]
    assert np.abs(values[:4, 80:] - values[:4, :-80]).max() < 1e-3
    assert np.abs(values[4:, 80:] - values[4:, :-80]).max() < 0.1


@pytest.mark.parametrize("seed", SEEDS)
def test_truth_agrees_with_the_record_of_a_kiloampere_arc(seed):
    case = on_nominal_frequency(draw("sub-cycle-high", seed))
    rate_hz = 320 * case.plant.line_hz
    result = simulate(case, rate_hz, 0.2)
    truth, values = result.truth, result.values
    extra_a = (values[:4] - np.tile(values[:4, :320], 13)[:, : values.shape[1]])[:3]
    phase = np.abs(extra_a).max(axis=1).argmax()
    flowing_s = np.flatnonzero(np.abs(extra_a[phase]) > 0.15 * truth.peak_a) / rate_hz
    assert truth.phases == "ABC"[phase]
    assert np.abs(extra_a).max() == pytest.approx(truth.peak_a, rel=0.2)
    assert flowing_s[0] == pytest.approx(truth.inception_s, abs=1e-3)
    assert flowing_s[-1] == pytest.approx(truth.extinction_s, abs=2e-3)
    volts = values[4 + phase]
    at_inception = volts[int(truth.inception_s * rate_hz) + 1] / np.abs(volts[:320]).max()
    assert math.sin(math.radians(truth.point_on_wave_deg)) == pytest.approx(at_inception, abs=0.06)


def test_truth_reports_a_fault_that_never_struck():
    case = draw("sub-cycle-high", 0)
    strike = replace(case.fault.strikes[0], threshold_v=1e6)
    sound = replace(case, fault=replace(case.fault, strikes=(strike,)))
    assert not simulate(sound, RATE_HZ, 0.2).truth.fault


@pytest.mark.parametrize("paths", [("A",), ("AB",)])
def test_fault_current_follows_symmetrical_components(paths):
    case = draw("persistent-high", 0)
    idle = {
        name: replace(feeder, load=replace(feeder.load, current_a=0.1))
        for name in ("feeder", "neighbour", "others")
        for feeder in [getattr(case.plant, name)]
    }
    case = on_nominal_frequency(case, neutral=Neutral("solid"), negative_sequence=0.0, **idle)
    case = replace(case, fault=replace(case.fault, paths=paths, arc_v=1.0, resistance_ohm=0.5))
    values = simulate(case, 80 * case.plant.line_hz, 0.4).values
    expected_a = math.sqrt(2.0) * fault_current_a(case.plant, "feeder", paths == ("A",), 0.5)
    assert abs(phasors(values[0], 1600)) == pytest.approx(expected_a, rel=0.02)


@pytest.mark.parametrize(("tuning", "damping"), [(1.15, 0.04), (0.9, 0.1)])
def test_a_coil_rings_down_at_its_own_frequency(tuning, damping):
    neutral = Neutral("coil", tuning=tuning, damping=damping)
    case = on_nominal_frequency(
        draw("sub-cycle-low", 0), neutral=neutral, capacitance_unbalance=(1, 1, 1)
    )
    residual_v = simulate(case, 80 * case.plant.line_hz, 0.4).values[4:].mean(axis=0)
    ratio = phasors(residual_v, 1120) / phasors(residual_v, 800)  # four cycles apart
    coil_loss = 0.005 * tuning
    assert -math.log(abs(ratio)) == pytest.approx(4 * math.pi * (damping + coil_loss), rel=0.1)
    assert np.angle(ratio) == pytest.approx(8 * math.pi * (math.sqrt(tuning) - 1.0), rel=0.1)


@pytest.mark.parametrize(("kind", "sign"), [("sub-cycle-low", -1), ("neighbour-sub-cycle-low", 1)])
def test_residual_charge_and_voltage_tell_the_direction(kind, sign):
    for seed in SEEDS:
        result = simulate(draw(kind, seed), 20e3, 0.2)
        first = int(result.truth.inception_s * 20e3)
        values = result.values[:, first : first + 30]
        residual_v = values[4:].sum(axis=0)
        assert np.sign(values[3].cumsum() @ (residual_v - residual_v[0])) == sign


def test_every_rate_records_the_same_event():
    truths = [simulate(draw("multi-cycle-high", 1), r, 0.3).truth for r in (1e3, 4096.0, 20e3)]
    assert [t.cycles for t in truths] == pytest.approx([truths[0].cycles] * 3, abs=0.01)
    assert [t.peak_a for t in truths] == pytest.approx([truths[0].peak_a] * 3, rel=0.05)


@pytest.mark.parametrize("hz", [50.0, 1000.0, 3000.0, 4050.0])
def test_the_anti_aliasing_filter_is_a_butterworth(hz):
    sampler = Sampler(4000.0)
    radians = 2 * np.pi * hz * sampler.step_s * np.arange(100 * sampler.steps)
    gain = np.hypot(*sampler.sample(np.array([np.cos(radians), np.sin(radians)])))
    assert gain == pytest.approx((1.0 + (hz / 1520.0) ** 12) ** -0.5, rel=0.01)


def test_a_seed_gives_the_same_record():
    first, again, other = (simulate(draw("breaker", s), 1e3, 0.2).values for s in (7, 7, 8))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_bad_requests_are_refused():
    with pytest.raises(ValueError, match="not a kind of case"):
        draw("lightning", 0)
    with pytest.raises(ValueError, match="this case lasts"):
        simulate(draw("quiet", 0), RATE_HZ, 0.05)
    with pytest.raises(ValueError, match="sample rate"):
        simulate(draw("quiet", 0), 0.0, 0.4)
