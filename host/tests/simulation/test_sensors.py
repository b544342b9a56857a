import numpy as np
import pytest

from cablewatch.simulation.sensors import FrontEnd, Sensor

RATE_HZ = 4000.0
TIME_S = np.arange(16_000) / RATE_HZ


def sine(peak, hz=50.0, phase=0.0):
    return peak * np.sin(2 * np.pi * hz * TIME_S + phase)


def read(sensor, signal):
    front_end = FrontEnd([sensor], RATE_HZ)
    return front_end.convert(signal[None])[0] * front_end.scales[0]


def test_counts_are_rounded_and_clipped():
    front_end = FrontEnd([Sensor(4096.0)], RATE_HZ)
    counts = front_end.convert(np.array([[0.2, 0.3, -100.0, 4096.0, -1e9, 1e9]]))
    assert front_end.scales == (0.5,)
    assert counts.dtype == np.int16
    assert counts.tolist() == [[0, 1, -200, 8191, -8192, 8191]]


def test_gain_offset_and_noise():
    values = read(Sensor(1000.0, 2.0, gain_error=0.02, offset=5.0), np.full(16_000, 100.0))
    assert values.mean() == pytest.approx(107.0, abs=0.1)
    assert values.std() == pytest.approx(2.0, rel=0.03)


@pytest.mark.parametrize("hz", [5.0, 50.0, 250.0])
def test_response_is_that_of_two_analog_poles(hz):
    values = read(Sensor(1000.0, high_pass_hz=2.0, low_pass_hz=3000.0), sine(900.0, hz))
    gain = 1j * hz / (2.0 + 1j * hz) / (1.0 + 1j * hz / 3000.0)
    expected = sine(900.0 * abs(gain), hz, np.angle(gain))
    assert values[8000:] == pytest.approx(expected[8000:], abs=0.01 * 900.0)


@pytest.mark.parametrize("phase", [0.0, 0.8, np.pi / 2])
def test_a_steady_signal_shows_no_start(phase):
    values = read(Sensor(1000.0, high_pass_hz=2.0, low_pass_hz=2000.0), sine(900.0, phase=phase))
    assert np.abs(values[80:] - values[:-80]).max() < 0.0015 * 900.0


def test_the_core_saturates_only_beyond_its_knee():
    knee = 1000.0 / (100.0 * np.pi)
    sensor = Sensor(8000.0, knee_flux_a_s=knee)
    assert read(sensor, sine(900.0, phase=np.pi / 2)) == pytest.approx(
        sine(900.0, phase=np.pi / 2), abs=0.5
    )
    # Each half cycle passes only the charge that swings the flux from one extreme to the other.
    # That lies beyond the knee by the saturated core's time constant times the peak current.
    loop = read(sensor, sine(5000.0))[8000:8080]
    assert np.abs(loop).sum() / RATE_HZ == pytest.approx(4.0 * (knee + 3e-4 * 5000.0), rel=0.03)
    assert np.abs(loop[30:40]).max() < 500.0


def test_chunks_do_not_change_the_counts():
    sensors = [Sensor(4000.0, 1.0, 1.0, 1500.0, knee_flux_a_s=5.0), Sensor(4000.0, 3.0)]
    values = np.array([sine(3000.0), sine(500.0)])
    original, front_end = values.copy(), FrontEnd(sensors, RATE_HZ, seed=3)
    pieces = [front_end.convert(piece) for piece in np.split(values, [0, 1, 2, 77, 5000], axis=1)]
    assert np.array_equal(np.hstack(pieces), FrontEnd(sensors, RATE_HZ, seed=3).convert(values))
    assert np.array_equal(values, original)


@pytest.mark.parametrize(
    ("values", "message"), [(np.zeros((2, 5)), "expected"), (np.array([[np.nan]]), "finite")]
)
def test_bad_input_is_refused(values, message):
    with pytest.raises(ValueError, match=message):
        FrontEnd([Sensor(1.0)], RATE_HZ).convert(values)
