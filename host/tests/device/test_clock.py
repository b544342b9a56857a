import time

import numpy as np
import pytest

from cablewatch.device.clock import AttentiveClock, ClockFit


@pytest.mark.parametrize("ppm", [-200, 0, 37])
def test_the_fit_sees_through_latency_and_stalls_to_the_drift(ppm):
    rng = np.random.default_rng(1)
    device_s = np.arange(1, 45_000) * 0.02
    true_s = 1e5 + device_s / (1 + ppm * 1e-6)
    arrival_s = true_s + 0.001 + rng.exponential(0.005, len(true_s))
    arrival_s[::3000] += 4  # the host stalls, and then reads everything at once
    arrival_s = np.maximum.accumulate(arrival_s)
    fit = ClockFit(0, 1e5 + 0.05)
    errors_s = []
    for device, arrival, true in zip(device_s, arrival_s, true_s, strict=True):
        fit.observe(device, arrival)
        errors_s.append(fit.host_s(device) - true)
    assert np.abs(errors_s[300:]).max() < 0.005
    assert np.abs(errors_s[3000:]).max() < 0.0015
    assert fit.error_ppm == pytest.approx(ppm, abs=1)
    assert fit.device_s(fit.host_s(123.0)) == pytest.approx(123.0)


def test_a_simulation_running_fast_is_not_reported_as_drift():
    fit = ClockFit(0, 0)
    for device_s in range(1, 100):
        fit.observe(device_s, device_s / 10)
    assert fit.error_ppm is None
    assert fit.host_s(99) == pytest.approx(9.9)


def test_the_attentive_clock_leaves_out_a_stall(monkeypatch):
    readings = iter([0, 0.05, 30.05, 30.06])
    monkeypatch.setattr(time, "monotonic", lambda: next(readings, 30.06))
    clock = AttentiveClock()
    assert [clock(), clock(), clock()] == pytest.approx([0.05, 0.15, 0.16])
