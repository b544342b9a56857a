import numpy as np
import pytest

from cablewatch.power.bays import Bay, Signal
from cablewatch.power.phasors import fit_phasors
from cablewatch.power.wiring import check_wiring

NAMES = ["Ia", "Ib", "Ic", "Va", "Vb", "Vc"]
SIGNALS = tuple(Signal(name, ((k, 1.0),)) for k, name in enumerate(NAMES))
BAY = Bay("feeder", SIGNALS[:3], SIGNALS[3:])
ABC = np.exp(-2j * np.pi / 3 * np.arange(3))
LOAD = 100 * ABC * np.exp(-0.4j) * [1.05, 0.9, 1]
HEALTHY = np.r_[LOAD, 6350 * ABC]


def untouched(wiring):
    return set(wiring.signs) == {1} and wiring.paired and not any(wiring.dead)


@pytest.mark.parametrize("flow", [1, -1])
def test_a_healthy_bay_has_no_notes_whichever_way_power_flows(flow):
    wiring = check_wiring(BAY, np.r_[flow * LOAD, 6350 * ABC])
    assert untouched(wiring)
    assert wiring.notes == ()


@pytest.mark.parametrize("channel", range(6))
def test_a_reversed_channel_is_named_and_undone(channel):
    signs = np.where(np.arange(6) == channel, -1, 1)
    wiring = check_wiring(BAY, HEALTHY * signs)
    assert (wiring.signs, wiring.paired) == (tuple(signs), True)
    assert [note.split()[:3] for note in wiring.notes] == [[NAMES[channel], "is", "reversed"]]


@pytest.mark.parametrize("channel", range(6))
def test_a_dead_channel_is_named(channel):
    dead = np.arange(6) == channel
    wiring = check_wiring(BAY, HEALTHY * np.where(dead, 0.002, 1))
    assert (wiring.dead, set(wiring.signs)) == (tuple(dead), {1})
    assert wiring.notes[0].startswith(f"{NAMES[channel]} reads nothing")


@pytest.mark.parametrize("pair", [[0, 1], [1, 2], [0, 2], [3, 4], [4, 5], [3, 5]])
def test_swapped_channels_are_named(pair):
    phasors = HEALTHY.copy()
    phasors[pair] = phasors[pair[::-1]]
    wiring = check_wiring(BAY, phasors)
    assert not wiring.paired
    assert f"{NAMES[pair[0]]} and {NAMES[pair[1]]} are swapped" in wiring.notes[0]


def test_a_network_that_turns_backwards_is_still_paired():
    wiring = check_wiring(BAY, HEALTHY[[0, 2, 1, 3, 5, 4]])
    assert untouched(wiring)
    assert "A, C, B" in wiring.notes[0]


def test_three_phasors_alone():
    assert check_wiring(Bay("", SIGNALS[:3]), LOAD * [1, -1, 1]).signs == (1, -1, 1)
    assert check_wiring(Bay("", (), SIGNALS[3:]), ABC * [1, 1, -1]).signs == (1, 1, -1)
    assert check_wiring(Bay(""), np.zeros(0, complex)).signs == ()


def test_converter_noise_is_not_judged():
    signals = tuple(Signal(s.name, s.terms, (-2000, 2000)) for s in SIGNALS[:3])
    assert untouched(check_wiring(Bay("", signals), 0.1 * ABC * [1, -1, 1]))


def test_no_neutral_displacement_looks_like_a_wiring_error():
    """Any earth fault on an isolated or coil-earthed network, with dividers up to 3:1 apart."""
    random = np.random.default_rng(0)
    for _ in range(3000):
        neutral = random.uniform(0, 1.5) * np.exp(2j * np.pi * random.random())
        voltages = (ABC + neutral) * random.uniform(1, 3, 3)
        wiring = check_wiring(BAY, np.r_[LOAD, voltages])
        assert set(wiring.signs) == {1}
        assert wiring.paired


@pytest.mark.parametrize(
    ("fault", "voltages"),
    [
        ([1, 0, 0], ABC * [0, 1, 1]),
        ([1, 0, 0], ABC - 1),
        ([0, -1j, 1j], [1, -0.5, -0.5]),
        ([0, ABC[1], ABC[2]], ABC * [1, 0, 0]),
        (ABC, 0.01 * ABC),
    ],
)
@pytest.mark.parametrize("load", [0, 1])
def test_short_circuits_are_left_alone(fault, voltages, load):
    currents = load * LOAD + 5000 * np.exp(-1.2j) * np.array(fault)
    assert untouched(check_wiring(BAY, np.r_[currents, 6350 * np.array(voltages)]))


def test_no_cycle_of_a_field_record_looks_like_a_wiring_error(data_dir):
    paths = sorted((data_dir / "incipient-field/waveform").iterdir())
    assert len(paths) == 168
    for path in paths:
        values = np.loadtxt(path).T[[0, 1, 2, 4, 5, 6]]
        for start in range(0, 1312 - 81, 82):
            phasors = fit_phasors(values[:, start : start + 82], 4096 / 50)
            assert untouched(check_wiring(BAY, phasors)), (path.name, start)
