"""Finding a device, and applying what the site file says of it."""

import sys
import threading
from contextlib import closing

import numpy as np
import pytest
import usb.core

from cablewatch.core.errors import DeviceError, InputError
from cablewatch.core.signals import Block, Health
from cablewatch.core.site import load_site
from cablewatch.core.site_writer import write_site
from cablewatch.device import open_device, ports
from cablewatch.simulation.device.links import SocketLink

FTDI = 0x0403


@pytest.fixture
def site(tmp_path):
    def load(text):
        (tmp_path / "site.toml").write_text(text)
        return load_site(tmp_path / "site.toml")

    return load


@pytest.fixture
def stranger():
    with closing(SocketLink()) as link:
        yield link


def heard(link):
    link.listen(0.01)
    return link._host is not None


def test_auto_takes_the_pico_that_answers_and_leaves_bridges_alone(
    computer, feeder, stranger, tmp_path
):
    with feeder() as port:
        computer.plug(str(tmp_path / "gone"))
        computer.plug(stranger.port, FTDI)
        computer.plug(port)
        assert open_device("auto").port == port
    assert not heard(stranger)


def test_auto_finds_a_board_behind_a_bridge_and_never_writes_to_other_ports(
    computer, feeder, stranger
):
    with feeder() as port:
        computer.plug(stranger.port, 0x2341)
        computer.plug(stranger.port, None, None)
        computer.plug(port, FTDI)
        assert open_device("auto").port == port
    assert not heard(stranger)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has lasting names")
def test_auto_gives_the_name_that_survives_replugging(computer, feeder, tmp_path):
    with feeder() as port:
        computer.plug(port)
        (tmp_path / "by-id").mkdir()
        (tmp_path / "by-id/usb-Pico").symlink_to(port)
        assert open_device("auto").port == str(tmp_path / "by-id/usb-Pico")


def test_auto_does_not_guess_between_two(computer, feeder):
    with feeder() as one, feeder() as other:
        computer.plug(one)
        computer.plug(other)
        with pytest.raises(DeviceError, match="Several devices answer") as caught:
            open_device("auto")
    assert one in str(caught.value)
    assert other in str(caught.value)


def test_auto_says_why_it_found_nothing(computer, tmp_path):
    with pytest.raises(DeviceError, match="a cable that carries data"):
        open_device("auto")
    computer.plug(str(tmp_path / "gone"))
    computer.usb += [(0x2E8A, 0x0003), (0x2E8A, 0x000C)]
    with pytest.raises(DeviceError, match=r"There is no port.*in its boot loader"):
        open_device("auto")


def test_a_computer_without_libusb_has_no_boot_loader(monkeypatch):
    def find(**_):
        raise usb.core.NoBackendError

    monkeypatch.setattr(usb.core, "find", find)
    assert ports.boot_loaders() == 0


CALIBRATED = """
[[source]]
port = "auto"
rate_hz = 2000

[[source.channel]]
name = "ia "
burden_ohm = 0.1
gain = 1.02
offset_v = 0.25

[[source.channel]]
name = "Ib"
gain = -1
"""


def first_of_each(device):
    found = {}
    with closing(device.items(threading.Event())) as items:
        while not {"continuous", "trend"} <= found.keys():
            if isinstance(item := next(items), Block):
                found.setdefault(item.stream.kind, item)
    return found


def test_burden_and_calibration_reach_waveforms_limits_and_trends(computer, feeder, site):
    with feeder(lambda volts: volts + 0.25 * np.eye(6, 1)) as port:
        computer.plug(port)
        found = first_of_each(open_device("auto", site(CALIBRATED)))
    waveform, trend = found["continuous"], found["trend"]
    ia, ib, *_ = waveform.stream.channels
    assert (ia.unit, ib.unit, waveform.stream.rate_hz) == ("A", "V", 2000)
    assert waveform.samples.dtype == np.int16
    np.testing.assert_allclose(ia.clip_limits, [-10.25 * 10.2, 9.75 * 10.2], rtol=1e-3)
    turns = 50 * np.arange(waveform.first, waveform.end) / 2000 - 20 / 360
    wanted = 10.2 * np.sqrt(2) * np.cos(2 * np.pi * turns)
    np.testing.assert_allclose(waveform.values()[0], wanted, atol=0.06)
    np.testing.assert_allclose(trend.values()[:2, 0], [10.2, 1], rtol=2e-3)
    assert np.angle(trend.phasors[1, 0] / trend.phasors[0, 0], True) == pytest.approx(60, abs=0.2)


def test_a_calibration_survives_being_written_back(site, tmp_path):
    write_site(site(CALIBRATED), tmp_path / "copy.toml")
    assert load_site(tmp_path / "copy.toml") == site(CALIBRATED)


@pytest.mark.parametrize(
    ("channels", "words"),
    [
        ('{ name = "Ix" }', "no channel 'Ix'; its channels are 'Ia', 'Ib'"),
        ('{ name = "Ia" }, { name = "IA" }', "listed twice"),
        ('{ name = "Ia", burden_ohm = 0 }', "burden_ohm"),
        ('{ name = "Ia", gain = 0 }', "gain cannot be zero"),
        ('{ name = "Ia", gain = nan }', "gain"),
        ('{ name = "Ia", burden = 1 }', "did you mean burden_ohm"),
    ],
)
def test_a_calibration_that_cannot_be_meant_is_refused(feeder, site, channels, words):
    with feeder() as port, pytest.raises(InputError, match=words):
        open_device(port, site(f'[[source]]\nport = "x"\nchannel = [{channels}]')).describe()


def test_each_source_has_its_own_settings_and_options_override_them(site):
    two = site(CALIBRATED + '[[source]]\nport = "b"\nname = "Dock"\nbaud = 9600\nthreshold = 9')
    device = open_device("Dock", two, rate_hz=5000)
    assert (device.port, device.baud, device.rate_hz, device.channels) == ("b", 9600, 5000, ())
    assert open_device("b", two, baud=19_200).baud == 19_200
    with pytest.raises(InputError, match="c is none of these"):
        open_device("c", two)


def test_burst_settings_reach_the_device_and_dead_time_comes_back(site):
    from cablewatch.simulation.device import serve

    text = '[[source]]\nport = "x"\npre_trigger = 100\nthreshold = {}'
    with serve("healthy") as port:
        with closing(open_device(port, site(text.format(1))).items(threading.Event())) as items:
            burst = next(i for i in items if isinstance(i, Block) and i.stream.kind == "burst")
            health = next(i for i in items if isinstance(i, Health))
        with pytest.raises(DeviceError, match="threshold must be from 1 to 8191"):
            next(open_device(port, site(text.format(9000))).items(threading.Event()))
    assert burst.trigger_index - burst.first == 100
    assert 0 < health.burst_dead_s < health.uptime_s
