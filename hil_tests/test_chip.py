"""The flashed firmware on an emulated RP2040, with its heap locked and converters at its pins.

`pytest hil_tests/test_chip.py -s` prints the processor's load in each mode.
"""

import math

import numpy as np
import pytest

from cablewatch.core.signals import Gap

MOST_LOAD = 0.6
VA = 4


def mains(scan):
    """50.3 Hz at 10 kS/s, rising through zero at scan 0."""
    return round(7000 * math.sin(2 * math.pi * 50.3e-4 * scan))


def scans(scan):
    """Every bit of every channel changes, and nothing repeats within a ring. Va is the mains."""
    counts = [(131 * scan + 1009 * channel) % 16381 - 8190 for channel in range(16)]
    counts[VA] = mains(scan)
    return counts


def small_scans(scan):
    return [count // 4 for count in scans(scan)]


def pulses(*triggers, hush=300):
    """Within ±`hush`, but for a sweep through all the codes and beyond from each trigger on."""

    def signal(sample):
        for trigger in triggers:
            if 0 <= sample - trigger < 40:
                return (sample - trigger) * 461 - 9001
        return sample * 37 % (2 * hush + 1) - hush

    return signal


def check_waveform(pico, signal, channels):
    blocks = pico.blocks("continuous")
    for block in blocks:
        wanted = np.array([signal(scan)[:channels] for scan in range(block.first, block.end)])
        np.testing.assert_array_equal(block.samples, wanted.T)
    assert blocks


def check_burst(pico, burst, trigger, pre_trigger):
    assert (burst.first, burst.trigger_index) == (trigger - pre_trigger, trigger)
    wanted = np.array([pico.ad9240.signal(sample) for sample in range(burst.first, burst.end)])
    np.testing.assert_array_equal(burst.samples, [wanted.clip(-8192, 8191)])
    assert len(wanted) == 2048
    assert burst.over_range == (abs(wanted).max() > 8191)


def check_timing(model, cycles):
    assert (list(model.periods), model.faults) == ([cycles], {})


def check_no_loss(pico):
    status = pico.status()
    assert (status.overruns, status.short_writes, pico.text) == (0, 0, b"")
    assert not [item for item in pico.items if isinstance(item, Gap)]


def cycles_between(pico, kind, first, last):
    """For how long the processor is awake from the arrival of one block to that of another."""
    pico.wait(lambda: pico.blocks(kind)[first:], 0.3)
    awake = pico.awake_cycles
    pico.wait(lambda: pico.blocks(kind)[last:], 0.3)
    return pico.awake_cycles - awake


def streaming_load(pico):
    """Over ten blocks, which take in a whole trend point and a ping.

    It is divided by the time that they cover, so that a backlog neither hides work nor adds any.
    """
    pico.wait(lambda: pico.blocks("continuous"))
    pico.link.write(b"ping\n")
    cycles = cycles_between(pico, "continuous", 0, 10)
    blocks = pico.blocks("continuous")
    return cycles / 120e6 * blocks[0].stream.rate_hz / (blocks[10].end - blocks[0].end)


def check_load(mode, load):
    print(f"\n{mode}: {load:.1%} of the processor")
    assert 0 < load < MOST_LOAD


def test_the_flashed_files_boot_from_main_py(flashed):
    assert "answers as the board ad7607x2-ad9240" in flashed.flash_said
    assert (flashed.wheel / "cablewatch/device/60-cablewatch.rules").exists()


def test_the_board_idles_until_asked(flashed):
    pico = flashed.use("ad7607x2-ad9240")
    check_load("idle", pico.load(0.04))
    assert (pico.ad7607.samples, pico.ad9240.samples, pico.usb.received) == (0, 0, b"")


def test_sixteen_channels_and_their_trends_are_exact_across_ring_wraps_and_a_reload(flashed):
    pico = flashed.use("ad7607x2")
    pico.ad7607.signal = scans
    pico.start("")
    check_load("16 channels at 10 kS/s, waveforms and trends", streaming_load(pico))
    (point,) = pico.wait(lambda: pico.blocks("trend"))
    check_no_loss(pico)
    check_waveform(pico, scans, 16)
    check_timing(pico.ad7607, 12_000)
    assert pico.blocks("continuous")[-1].end >= 2000  # the ring holds 1024 scans
    assert any(channel.active and channel._trans_count > 2**26 for channel in pico.mcu.dma.channels)
    counts = np.array([scans(scan) for scan in range(0, 2000, 4)]).T  # 40,000 samples a second
    np.testing.assert_allclose(point.samples[:, 0], counts.std(axis=1), rtol=1e-6)


def test_trends_alone_give_the_phasors_of_the_same_instants(flashed):
    pico = flashed.use("ad7607x2", baud=115_200)
    pico.link = pico.uart
    phasors = np.linspace(500, 5500, 16) * np.exp(1j * np.arange(16))
    pico.ad7607.signal = lambda scan: np.rint(
        (2**0.5 * phasors * np.exp(0.04j * np.pi * scan)).real
    )
    assert pico.start("")["stream"] == "continuous"  # refused: the link is too slow
    pico.start("streams=trend rate=2500")
    awake = pico.awake_cycles
    (point,) = pico.wait(lambda: pico.blocks("trend"), 0.3)
    check_load("16 channels at 2500 S/s, trends alone", (pico.awake_cycles - awake) / 24e6)
    np.testing.assert_allclose(point.phasors[:, 0], phasors, rtol=0.004)
    np.testing.assert_allclose(point.samples[:, 0], abs(phasors), rtol=0.001)


def test_eight_channels_at_their_fastest_and_at_a_rate_that_does_not_divide(flashed):
    pico = flashed.use("ad7607")
    pico.ad7607.signal = scans
    pico.start("rate=20000")
    check_load("8 channels at 20 kS/s, waveforms and trends", streaming_load(pico))
    check_no_loss(pico)
    check_waveform(pico, scans, 8)
    check_timing(pico.ad7607, 6000)
    # Begun in the middle of the last run's scan, which must shift no channel.
    rate_hz = pico.start("rate=4096")["streams"]["continuous"]["rate_hz"]
    pico.wait(lambda: pico.blocks("continuous"))
    check_waveform(pico, scans, 8)
    check_timing(pico.ad7607, 29_298)
    assert rate_hz == pytest.approx(120e6 / 29_298, rel=1e-6)


def test_the_uart_carries_what_fits_and_names_that_figure(flashed):
    pico = flashed.use("ad7607")
    pico.link, pico.ad7607.signal = pico.uart, scans
    fits = pico.start("rate=20000")["fits"]
    assert 10_000 < fits < 300_000 / 16
    pico.start(f"rate={fits}")
    pico.usb.write(b"AT+GCAP\rhello\n")  # the other link cannot take over a run
    check_load(f"8 channels at {fits} S/s over the UART", streaming_load(pico))
    check_no_loss(pico)
    check_waveform(pico, scans, 8)
    assert (pico.uart.device.byte_ns, pico.usb.received) == (pytest.approx(1e10 / 3e6), b"")


def test_a_missing_converter_is_named_and_does_not_pass_for_a_quiet_one(flashed):
    pico = flashed.use("ad7607x2-ad9240")
    pico.ad7607.fitted = {0}
    assert "no AD7607 drives GP26 when GP22 selects it" in pico.start("")["reason"]
    assert not pico.ask("ping").flags


@pytest.mark.parametrize(("pre_trigger", "threshold"), [(0, 400), (2047, 2000)])
def test_a_burst_is_exact_for_any_pre_trigger_and_threshold(flashed, pre_trigger, threshold):
    pico = flashed.use("ad9240")
    # The early pulse comes while the part before the trigger is still being filled.
    early = [pre_trigger - 100] if pre_trigger else []
    pico.ad9240.signal = pulses(*early, 9001, hush=threshold - 5)
    pico.start(f"streams=burst pre_trigger={pre_trigger} threshold={threshold}")
    (burst,) = pico.wait(lambda: pico.blocks("burst"))
    check_burst(pico, burst, 9001, pre_trigger)
    check_timing(pico.ad9240, 12)
    assert pico.ad9240.threshold == pytest.approx(threshold, abs=3)
    assert burst.mains_phase_deg is None


def test_bursts_stay_armed_past_the_wrap_of_their_stamp_and_report_dead_time(flashed):
    pico = flashed.use("ad9240")
    converter = pico.ad9240
    converter.signal = pulses()
    spacing_ms = pico.start("streams=burst")["streams"]["burst"]["spacing_ms"]
    for _ in range(7):
        pico.leap(4)
        pico.status()
    first = converter.samples + 1000
    assert first > 2**28
    # From then on the input stays above the threshold, so the trigger fires once it is armed.
    converter.signal = lambda sample: sample % 97 + 500 * (sample >= first)
    pico.wait(lambda: pico.blocks("burst"))
    dead_us = pico.status().dead_time_us
    load = cycles_between(pico, "burst", 1, 2) / 120e3 / spacing_ms
    check_load(f"bursts alone, one every {spacing_ms} ms", load)
    one, two, _ = pico.blocks("burst")
    check_burst(pico, one, first, 512)
    check_burst(pico, two, two.trigger_index, 512)
    check_timing(converter, 12)
    print(f"dead time of a burst alone: {dead_us} µs")
    assert dead_us == pytest.approx((two.trigger_index - first) / 10, abs=50)


def test_bursts_and_sixteen_channels_together_share_one_clock(flashed):
    pico = flashed.use("ad7607x2-ad9240")
    trigger = 771_234
    pico.ad7607.signal, pico.ad9240.signal = scans, pulses(trigger)
    spacing_ms = pico.start("")["streams"]["burst"]["spacing_ms"]
    pico.coasting = lambda: not -60_000 < pico.ad9240.samples - trigger < 5000
    assert spacing_ms > 200  # so no storm can put more than this one burst in ten blocks
    mode = f"16 channels at 10 kS/s, trends and a burst every {spacing_ms} ms"
    check_load(mode, streaming_load(pico))
    (burst,) = pico.blocks("burst")
    check_no_loss(pico)
    check_waveform(pico, scans, 16)
    check_burst(pico, burst, trigger, 512)
    check_timing(pico.ad7607, 12_000)
    check_timing(pico.ad9240, 12)
    assert abs(pico.ad7607.first_cycle - pico.ad9240.first_cycle) < 36  # 0.3 µs
    assert burst.mains_phase_deg == pytest.approx(360 * 50.3e-7 * trigger % 360, abs=0.2)
    print(f"dead time of a burst beside 16 channels: {pico.status().dead_time_us} µs")


@pytest.mark.parametrize(("profile", "channels"), [("ad9240", 1), ("ad7607-ad9240", 8)])
def test_a_storm_of_bursts_leaves_the_processor_to_the_stream(flashed, profile, channels):
    pico = flashed.use(profile)
    signal = scans if channels == 8 else lambda scan: [mains(scan) // 4]
    pico.ad7607.signal = pico.inputs.signal = signal
    pico.ad9240.signal = lambda sample: 500 + sample % 97
    spacing_ms = pico.start("")["streams"]["burst"]["spacing_ms"]
    pico.coasting = pico.holding_a_burst
    pico.wait(lambda: pico.blocks("burst"))
    pico.link.write(b"ping\n")
    before = pico.cycles
    awake = cycles_between(pico, "burst", 0, math.ceil(160 / spacing_ms))
    mode = f"{profile} at 10 kS/s, trends and a burst every {spacing_ms} ms"
    check_load(mode, awake / (pico.cycles - before))
    check_no_loss(pico)
    check_waveform(pico, signal, channels)
    for burst in pico.blocks("burst"):
        check_burst(pico, burst, burst.trigger_index, 512)
    phase_deg = 360 * 50.3e-7 * burst.trigger_index % 360
    assert burst.mains_phase_deg == pytest.approx(phase_deg, abs=0.2)


def test_a_bare_pico_streams_and_a_stalled_host_gets_an_exact_gap(flashed):
    pico = flashed.use("pico-3")
    pico.inputs.signal = small_scans
    pico.start("")
    check_load("a bare Pico, 3 channels at 10 kS/s and trends", streaming_load(pico))
    pico.usb.reading = False
    pico.run(1.1)  # a write gives up after a second, and the ring holds 0.55 s
    pico.usb.reading = True
    gaps = pico.wait(lambda: [item for item in pico.items if isinstance(item, Gap)], 0.3)
    pico.wait(lambda: pico.blocks("continuous")[-1].first > gaps[0].first + gaps[0].count)
    status = pico.status()
    assert (status.short_writes, status.overruns > 0) == (1, True)
    check_waveform(pico, small_scans, 3)
    check_timing(pico.inputs, 12_000)
    due = 0
    for item in (item for item in pico.items if item.stream.kind == "continuous"):
        assert item.first == due
        due = item.first + item.count if isinstance(item, Gap) else item.end
    assert gaps[0].exact


def test_the_converter_stops_when_the_host_goes_quiet(flashed):
    pico = flashed.use("pico-3")
    pico.inputs.signal = small_scans
    pico.start("")
    for seconds, running in ((4.9, True), (0.2, False)):
        pico.leap(seconds)
        pico.run(0.01)
        before = pico.inputs.samples
        pico.run(0.002)
        assert (pico.inputs.samples > before) == running
    pico.start("")  # and the next run begins at the first channel
    pico.wait(lambda: pico.blocks("continuous"))
    check_waveform(pico, small_scans, 3)


def test_the_watchdog_restarts_a_crashed_firmware_but_not_an_interrupted_one(flashed):
    pico = flashed.use("pico")
    pico.interrupt()
    with pico.hurry():
        pico.run(10)
        assert not pico.guarded
        assert pico.usb.received.endswith(b">>> ")
        pico.enter("pico.Pico.idle = None; begin('pico', 9600)")
        pico.until(lambda: b"TypeError" in pico.usb.received)
        pico.run(7.9)
        assert pico.usb.connected
        pico.until(lambda: not pico.usb.connected, 0.2)
        pico.until(lambda: pico.usb.connected)
        pico.usb.write(b"ping\n")
        pico.usb.received.clear()
        pico.until(lambda: pico.usb.received)
    pico.greet()
    assert pico.description.device == "ad7607x2-ad9240"
