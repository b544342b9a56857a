import numpy as np
import pytest

from cablewatch.device.replies import read_status
from cablewatch_firmware import loop
from cablewatch_firmware.board import WORDS_MASK
from cablewatch_wire import frames, messages


def ramp(first, count):
    return (np.arange(first, first + count) * 3 + np.arange(3)[:, None]) % 8000


def convert(bench, count):
    bench.sampler.convert(ramp(bench.sampler.words // 3, count))


def check(blocks):
    for frame in blocks:
        counts = np.frombuffer(frame.payload, "<i2").reshape(-1, 3).T
        np.testing.assert_array_equal(counts, ramp(frame.first, 200))
    return [(frame.sequence, frame.first) for frame in blocks]


def status(bench):
    frame = bench.command("ping")[0]
    return read_status(frame.payload)


@pytest.mark.parametrize(
    "junk", ["AT+GCAP", "starting", "pin", "", "\x01start", "start \xff", "start " + "x" * 500]
)
def test_the_board_stays_idle_and_silent_until_asked(bench, junk):
    assert bench.command(junk) == []
    assert not bench.sampler.running
    assert bench.ask("hello\r")["protocol"] == messages.PROTOCOL


def test_asking_again_for_the_same_run_does_not_restart_it(bench):
    first = bench.ask("start run=5 rate=4096.5")
    bench.now_ms += 300
    assert bench.ask("start run=5 rate=2000") == first | {"age_ms": 300}
    assert first["streams"]["continuous"]["rate_hz"] == 4096.5
    assert bench.sampler.starts == 1
    bench.ask("start run=6")
    assert bench.sampler.starts == 2


def test_the_board_stops_when_the_host_goes_quiet_and_junk_does_not_keep_it_going(bench):
    bench.ask("start run=9")
    for _ in range(3):
        bench.now_ms += messages.QUIET_MS - 1
        assert bench.command("ping")[0].flags == frames.RUNNING
    bench.now_ms += messages.QUIET_MS + 1
    bench.command("AT")
    assert not bench.sampler.running
    (frame,) = bench.command("ping")
    assert (frame.run, frame.flags) == (9, 0)
    assert read_status(frame.payload).uptime_ms == 4 * messages.QUIET_MS - 2


@pytest.mark.parametrize(
    ("channels", "link_bytes_per_s", "samples_per_s", "limit"),
    [
        (16, 585_000, 320_000, "link"),
        (8, 300_000, 320_000, "link"),
        (8, 585_000, 90_000, "processor"),
    ],
)
def test_a_refusal_gives_the_highest_rate_that_fits(
    make_bench, channels, link_bytes_per_s, samples_per_s, limit
):
    bench = make_bench(channels)
    bench.link.bytes_per_s, bench.samples_per_s = link_bytes_per_s, samples_per_s
    command = "start streams=continuous,trend rate={}".format
    refusal = bench.ask(command(20_000))
    assert limit in refusal["reason"]
    assert f"{refusal['fits']} S/s" in refusal["reason"]
    assert "reason" in bench.ask(command(refusal["fits"] + 1))
    assert not bench.sampler.running
    assert "streams" in bench.ask(command(refusal["fits"]))
    sent = 0
    for _ in range(50):
        bench.sampler.convert(np.zeros((channels, refusal["fits"] // 50), np.int16))
        sent += sum(len(frame.payload) + 26 for frame in bench.settle())
    assert sent <= link_bytes_per_s


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ("rate=50000", "rate must be from 1000 to 20000"),
        ("rate=nan", "rate must be from 1000 to 20000"),
        ("rate=fast", "rate must be a number"),
        ("pre_trigger=2048", "pre_trigger must be from 0 to 2047"),
        ("gain=2", "there is no setting named gain"),
        ("streams=video", "this board has no video stream"),
    ],
)
def test_a_refused_command_leaves_the_run_alone(bench, settings, reason):
    bench.ask("start run=1 pre_trigger=100 threshold=55")
    assert bench.ask(f"start run=2 {settings}")["reason"] == reason
    assert (bench.sampler.starts, bench.sampler.running) == (1, True)
    assert bench.capture.settings == (100, 55)


def test_a_slow_link_carries_trends_alone(make_bench):
    bench = make_bench(16)
    bench.link.bytes_per_s = 11_520
    refusal = bench.ask("start")
    assert (refusal["stream"], refusal["fits"]) == ("continuous", None)
    assert bench.ask("start streams=trend,burst")["stream"] == "burst"
    assert list(bench.ask("start streams=trend")["streams"]) == ["trend"]


def test_blocks_are_exact_across_ring_wraps_and_the_wrap_of_the_word_count(bench):
    bench.ask("start streams=continuous")
    bench.sampler.words = 3 * (WORDS_MASK // 6 - 10)
    bench.settle()
    bench.sampler.words = 3 * (WORDS_MASK // 3 - 20_000)
    convert(bench, 5000)
    bench.settle()
    blocks = []
    for _ in range(40):
        convert(bench, 777)
        blocks += check(bench.settle())
    assert bench.sampler.words > WORDS_MASK
    assert (np.diff(blocks, axis=0) == (1, 200)).all()
    assert bench.sampler.words // 3 - blocks[-1][1] < 400


def test_an_overrun_skips_whole_scans_and_no_sequence_number(bench):
    bench.ask("start streams=continuous")
    convert(bench, 200)
    assert check(bench.settle()) == [(0, 0)]
    convert(bench, 6001)
    sequence, first = check(bench.settle())[0]
    assert sequence == 1
    assert first > 6201 - 16384 // 3
    assert status(bench).overruns == 1


def test_a_block_overwritten_while_it_is_sent_is_withdrawn(bench):
    bench.ask("start streams=continuous")
    convert(bench, 200)

    def lap_the_ring(count):  # after the header, and before the payload's CRC is taken
        bench.link.while_writing = lambda count: count
        convert(bench, 6000)
        return count

    bench.link.while_writing = lap_the_ring
    assert check(bench.settle())[0][1] > 0
    assert status(bench).overruns == 1


def test_a_short_write_loses_one_frame_and_is_counted(bench):
    bench.ask("start streams=continuous")
    convert(bench, 600)
    counts = iter([22, 101])
    bench.link.while_writing = lambda count: next(counts, count)
    assert check(bench.settle()) == [(1, 200), (2, 400)]
    assert status(bench).short_writes == 1


def test_a_storm_of_bursts_gets_only_the_room_that_the_stream_leaves(make_bench):
    bench = make_bench(16)
    bench.ask("start")
    bench.capture.storm = True
    bursts = []
    for _ in range(1000):
        bench.now_ms += 1
        bursts += bench.settle()
    bench.capture.storm = False
    assert 0.9 < len(bursts) * 4126 / (585_000 - 320_000) <= 1
    assert status(bench).dead_time_us == 7000 * len(bursts)
    assert status(bench).next_burst == len(bursts)


def test_bursts_rest_the_processor_only_beside_the_sampler(bench):
    def spacing_ms(settings):
        return bench.ask(f"start {settings}")["streams"]["burst"]["spacing_ms"]

    beside, alone = spacing_ms("run=1"), spacing_ms("run=2 streams=burst")
    bench.burst_rest_ms = 20
    assert (spacing_ms("run=3"), spacing_ms("run=4 streams=burst")) == (beside + 20, alone)


@pytest.mark.parametrize(("error", "released"), [(KeyboardInterrupt, True), (OSError, False)])
def test_only_an_interrupt_releases_the_watchdog_and_any_exit_stops_sampling(
    bench, error, released
):
    calls = []

    def fail():
        assert bench.sampler.running
        raise error

    bench.idle, bench.release_watchdog = fail, lambda: calls.append("release")
    bench.link.received.extend(b"start\n")
    with pytest.raises(error):
        loop.run(bench)
    assert (bool(calls), bench.sampler.running) == (released, False)


def test_either_link_is_served_but_neither_can_take_over_the_others_run(bench):
    first, second = bench.link, type(bench.link)()
    second.bytes_per_s = 11_520
    bench.other_links = (second,)
    bench.firmware = loop.Firmware(bench)
    bench.ask("start run=3")
    second.received.extend(b"hello\n")
    bench.settle()
    assert (bench.sampler.running, second.sent) == (True, b"")
    first.received.extend(b"stop\n")
    (answer,) = bench.settle()
    assert b'"link_bytes_per_s": 11520' in bytes(answer.payload)
    assert bench.link is second
