"""Frequency, phasors and direction, against closed forms."""

import numpy as np
import pytest

from cablewatch.power.direction import energy_direction, power_flows_back
from cablewatch.power.frequency import interpolate, measure_hz
from cablewatch.power.phasors import fit_phasors, sliding_phasors


@pytest.mark.parametrize("rate_hz", [1000, 4096, 20_000])
@pytest.mark.parametrize("line_hz", [47.2, 50.0, 59.93])
def test_frequency_through_harmonics_offset_noise_and_a_dead_channel(rate_hz, line_hz):
    angle = 2 * np.pi * line_hz * np.arange(round(0.1 * rate_hz)) / rate_hz
    live = 3 + np.sin(angle) + 0.2 * np.sin(3 * angle + 1)
    noise = np.random.default_rng(0).normal(0, 0.003, (2, angle.size))
    assert measure_hz(np.outer([1, 0], live) + noise, rate_hz) == pytest.approx(line_hz, abs=0.03)


def test_noise_and_constants_have_no_frequency():
    assert measure_hz(np.random.default_rng(0).normal(size=(3, 400)), 4000) is None
    assert measure_hz(np.ones((3, 400)), 4000) is None


def test_interpolation_is_exact_for_a_cubic():
    cubic = np.polynomial.Polynomial([1, -2, 0.3, 0.01])
    positions = np.array([0.0, 0.4, 7.75, 18.9])
    assert interpolate(cubic(np.arange(20.0))[None], positions)[0] == pytest.approx(
        cubic(positions)
    )


def test_phasors_are_rms_and_referred_to_the_first_sample():
    signal = 5 + 2**0.5 * 7 * np.cos(2 * np.pi * np.arange(160) / 40 + 0.6)
    expected = 7 * np.exp(0.6j)
    assert fit_phasors(signal[None, :31], 40)[0] == pytest.approx(expected)
    assert sliding_phasors(signal, 40) == pytest.approx(np.full(160, expected))


@pytest.mark.parametrize("element", ["resistor", "inductor", "capacitor"])
def test_the_side_without_the_disturbance_takes_up_energy(element):
    angle = np.linspace(0, np.pi, 50)[None]
    voltage, current = {
        "resistor": (np.cos(angle), np.cos(angle)),
        "inductor": (np.cos(angle), np.sin(angle)),
        "capacitor": (np.sin(angle), np.cos(angle)),
    }[element]
    assert energy_direction(current, voltage) == "reverse"
    assert energy_direction(-current, voltage) == "forward"


def test_export_is_told_from_import():
    voltages = np.exp(-2j * np.pi * np.arange(3) / 3)
    assert not power_flows_back(voltages * np.exp(-1.2j), voltages)
    assert power_flows_back(-voltages, voltages)
