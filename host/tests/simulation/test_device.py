import itertools
import signal
import subprocess
import sys
import threading
import time
from contextlib import closing

import numpy as np
import pytest
import serial
from click.testing import CliRunner

from cablewatch.cli.simulate import simulate
from cablewatch.core.errors import DeviceError, InputError
from cablewatch.core.signals import Block, Channel, Gap, Notice
from cablewatch.device import DeviceSource
from cablewatch.simulation.device import serve
from cablewatch.simulation.device.feed import Feed, Pulse
from cablewatch.simulation.device.links import SimulatedLink
from cablewatch.simulation.scenarios import DEFAULT_SCENARIO, SCENARIOS
from cablewatch.simulation.sensors import Sensor

CHANNELS = (Channel("Ia", "A", "current", "A", "Mill Road"), Channel("Va", "V", "voltage", "A"))


def mains(index, rate_hz):
    """100 A and 100 V, with one spike of current 90° after a rising zero of the voltage."""
    wave = 100 * np.sin(2 * np.pi * 50 * index / rate_hz)
    return np.array([wave + 20 * (index == round(0.305 * rate_hz)), wave])


def feed(before_chunk=lambda number: None):
    def chunks(rate_hz, seed):
        yield Pulse(0.1, np.full(100, 0.3))  # too faint for the trigger
        yield Pulse(0.305, 20 * np.exp(-np.arange(300) / 30))
        for number in itertools.count():
            before_chunk(number)
            yield mains(np.arange(777) + 777 * number, rate_hz)

    return Feed("test", CHANNELS, (Sensor(256.0),) * 2, 50, chunks)


def take(port, seconds, kind="continuous", **options):
    stop, items = threading.Event(), []
    for item in DeviceSource(port, **options).items(stop):
        items.append(item)
        if of(items[-1:], kind) and item.stream.time_s(item.end) >= seconds:
            stop.set()
    return items


def of(items, kind="continuous"):
    return [item for item in items if isinstance(item, Block) and item.stream.kind == kind]


def check_exact(items, rate_hz=10_000):
    assert not [item for item in items if isinstance(item, Gap)]
    counts = np.hstack([block.samples for block in of(items)])
    np.testing.assert_array_equal(counts, np.rint(32 * mains(np.arange(counts.shape[1]), rate_hz)))


@pytest.mark.parametrize("socket", [False, True])
def test_each_host_in_turn_gets_every_sample_from_the_top(socket):
    with serve(feed(), speed=40, socket=socket) as port:
        check_exact(take(port, 10))
        check_exact(items := take(port, 1, rate_hz=4096.5), 4096.5)
    block = of(items)[0]
    assert (block.stream.rate_hz, block.stream.line_hz, block.end) == (4096.5, 50, 82)
    assert block.stream.channels[0] == Channel(
        "Ia", "A", "current", "A", "Mill Road", 1 / 32, clip_limits=(-256, 256 - 1 / 32)
    )


def test_a_host_that_left_without_a_word_does_not_confuse_the_next():
    with serve(feed(), speed=10) as port:
        with serial.serial_for_url(port, timeout=10) as first:
            first.write(b"start run=1 rate=2000\n")
            assert len(first.read(5000)) == 5000
        time.sleep(0.3)
        check_exact(take(port, 1))


@pytest.mark.parametrize("socket", [False, True])
def test_a_second_host_is_turned_away_without_harm_to_the_first(socket):
    with serve(feed(), socket=socket) as port:
        with closing(DeviceSource(port).items(threading.Event())) as first:
            items = [next(first)]
            with pytest.raises(DeviceError, match=r"other program"):
                take(port, 1)
            items += itertools.islice(first, 30)
        check_exact(items)


def test_the_signal_is_paced_in_real_time_and_stamped_with_it():
    with serve(feed()) as port:
        before_s = time.time()
        last = of(take(port, 0.6))[-1]
        after_s = time.time()
    assert before_s + 0.57 < last.unix_s < after_s - 0.019


def test_bursts_and_trends_agree_with_the_waveform():
    with serve(feed(), speed=10) as port:
        items = take(port, 1)
    burst = of(items, "burst")[0]
    assert burst.stream.time_s(burst.trigger_index) == pytest.approx(0.305, abs=1e-7)
    assert burst.mains_phase_deg == pytest.approx(90, abs=1)
    assert burst.samples.shape == (1, 2048)
    assert np.abs(burst.samples[0, :512]).max() < 20
    assert np.abs(burst.samples[0]).argmax() == 512
    np.testing.assert_allclose(of(items, "trend")[-1].values(), 100 / 2**0.5, rtol=1e-3)


def test_a_slow_signal_is_reported_and_loses_no_sample():
    delays_s = {0: 0}

    with serve(feed(lambda number: time.sleep(delays_s.get(number, 0))), speed=10) as port:
        delays_s.update({0: 1.6, 9: 0.3})
        items = take(port, 2, patience_s=1.0)
    check_exact(items)
    notices = [item for item in items if isinstance(item, Notice)]
    assert "answers but sends no samples" in notices[0].text
    assert not notices[-1].problem


def test_a_crash_is_shown_and_the_device_comes_back():
    crashes = [ZeroDivisionError("in the signal")]

    def crash_once(number):
        if number == 5 and crashes:
            raise crashes.pop()

    with serve(feed(crash_once), speed=10) as port:
        items = take(port, 3)
    texts = [item.text for item in items if isinstance(item, Notice)]
    assert "The device says: ZeroDivisionError: in the signal" in texts
    assert len({block.stream.id for block in of(items)}) == 2


def test_a_rate_that_was_asked_for_is_refused_and_not_changed(monkeypatch):
    monkeypatch.setattr(SimulatedLink, "bytes_per_s", 30_000)
    with serve(feed(), speed=10) as port:
        with pytest.raises(DeviceError, match=r"too much for the link, which can take 6927 S/s"):
            take(port, 1, rate_hz=10_000)
        items = take(port, 1)
    check_exact(items, 6927)
    assert [item.text.split(":")[0] for item in items[:2]] == [
        "Sampling at 6927 S/s",
        "Running without bursts",
    ]


def test_a_link_too_slow_for_waveforms_carries_trends(monkeypatch):
    monkeypatch.setattr(SimulatedLink, "bytes_per_s", 3000)
    with serve(feed(), speed=10) as port:
        items = take(port, 1, "trend")
    assert {item.stream.kind for item in items if isinstance(item, Block)} == {"trend"}


def test_the_default_scenario_runs():
    with serve(speed=10) as port:
        items = take(port, 1)
    scenario = SCENARIOS[DEFAULT_SCENARIO]
    block = of(items)[-1]
    assert [c.name for c in block.stream.channels] == [c.name for c in scenario.channels]
    assert block.samples.max() > 100
    assert not [item for item in items if isinstance(item, Gap)]


def test_an_unknown_scenario_names_the_known_ones():
    with pytest.raises(InputError, match=DEFAULT_SCENARIO), serve("nonesuch"):
        pass


def test_the_command_lists_scenarios_and_refuses_mixed_arguments():
    runner = CliRunner()
    listed = runner.invoke(simulate, ["--list"]).output
    assert [line.split()[0] for line in listed.splitlines()] == [*SCENARIOS, "substation"]
    assert runner.invoke(simulate, [DEFAULT_SCENARIO, "--play", "x.csv"]).exit_code == 2
    assert runner.invoke(simulate, ["--rate", "4096"]).exit_code == 2


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM])
def test_the_command_plays_a_file_and_exits_cleanly(tmp_path, ending):
    values = mains(np.arange(1312), 4096)
    np.savetxt(path := tmp_path / "record.txt", values.T)
    program = "from cablewatch.cli.simulate import simulate; simulate()"
    options = ["--play", path, "--rate", "4096", "--channels", "Ia,Va"]
    with subprocess.Popen(
        [sys.executable, "-c", program, *options],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            blocks = of(take(process.stdout.readline().strip(), 0.7))
        finally:
            process.send_signal(ending)
        output, errors = process.communicate(timeout=60)
    assert (process.returncode, output) == (0, "")
    assert "starts at 0.3000 s and ends at 0.6204 s" in errors
    played = np.hstack([block.values() for block in blocks])
    np.testing.assert_allclose(played[:, 1229 : 1229 + 1312], values, atol=0.06)
