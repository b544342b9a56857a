"""What the main loop needs from a board. A board and its drivers subclass these."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from array import array
    from collections.abc import Callable

    from cablewatch_wire.frames import Bytes

TICKS_MASK = 0x3FFFFFFF
WORDS_MASK = 0x07FFFFFF

# The fields of the job that `Board.accumulate` is given
JOB_POSITION = 0
JOB_SCANS = 1
JOB_CHANNELS = 2
JOB_PHASE = 3
JOB_STEP = 4
JOB_RING_MASK = 5
JOB_CODE_MASK = 6
JOB_CODE_FLIP = 7
JOB_FIELDS = 8
MAX_JOB_SCANS = 4096


class Link:
    """The byte stream to the host."""

    bytes_per_s: int
    """What it can be relied on to carry."""

    def read_byte(self) -> int:
        """The next byte from the host, or -1 at once if there is none."""
        raise NotImplementedError

    def write(self, data: "Bytes", start: int, count: int) -> int:
        """Send bytes, waiting no more than a second for room. Return how many went."""
        raise NotImplementedError


class Converter:
    """A converter whose 16-bit words arrive in a ring, as DMA leaves them."""

    channels: "list[dict[str, object]]"
    """Each as docs/protocol.md describes a channel."""
    ring: "Bytes"
    """A power of two in length."""
    bits = 14
    coding = "signed"
    over_range_bit: "int | None" = None

    def stop(self) -> None:
        raise NotImplementedError


class Sampler(Converter):
    """Scans all its channels without pause, and overwrites its ring whether or not it was read."""

    default_rate_hz: float
    min_rate_hz: float
    max_rate_hz: float

    def start(self, rate_hz: float) -> float:
        """Begin at word 0 of the ring with the first channel. Return the rate really in use.

        Raise `settings.RefusalError` if the converter is not there.
        """
        raise NotImplementedError

    def written(self) -> int:
        """The words written since the start, masked with `WORDS_MASK`."""
        raise NotImplementedError


class BurstCapture(Converter):
    """Waits for a trigger, then holds one burst in its ring until it is armed again."""

    rate_hz: float
    samples: int
    default_pre_trigger: int
    default_threshold: int

    # These describe the burst that is held.
    position: int
    """The word of the ring at which it begins."""
    index: "Bytes"
    """The index of its first sample, in 8 little-endian bytes, counted from the sampler's start."""
    mains_phase: int
    """At the trigger, in hundredths of a degree, or `UNKNOWN_PHASE`."""

    def start(self, pre_trigger: int, threshold: int) -> None:
        """Arm for the first time. The sampler, if it is in use, is started straight afterwards."""
        raise NotImplementedError

    def ready(self) -> bool:
        raise NotImplementedError

    def arm(self) -> int:
        """Release the burst. Return for how many microseconds no trigger could be taken."""
        raise NotImplementedError


class Board:
    name: str
    link: Link
    """The one on which a host last spoke."""
    other_links: "tuple[Link, ...]" = ()
    """Listened to as well, except during a run."""
    sampler: "Sampler | None" = None
    capture: "BurstCapture | None" = None
    line_hz: "float | None" = None
    trend_samples_per_s = 1 << 29
    """Above this, over all channels, trends use only one scan in several."""
    burst_rest_ms = 0
    """Added to the spacing of bursts while the sampler runs, to leave it the processor."""

    crc32: "Callable[[bytearray, Bytes, int, int], None]"
    """`crc32(state, data, start, count)` continues the little-endian CRC-32 in `state`."""

    accumulate: "Callable[[bytearray, Bytes, array[int]], int]"
    """`accumulate(sums, ring, job)` adds the job's scans to each channel's four 64-bit sums, as
    docs/protocol.md defines them for a trend. It returns 1 if a count was at either rail. On a
    board that lowers `trend_samples_per_s`, `sums` may be for only the job's first channels."""

    def max_samples_per_s(self, streams: "list[str]") -> int:
        """What the processor can keep up with, over all the sampler's channels."""
        raise NotImplementedError

    def begin_sampling(self, sampler: bool, capture: bool) -> None:
        """Follows `start` of the converters named. A board may hold them, to begin as one here."""

    def ticks_ms(self) -> int:
        """A clock, of which the bits in `TICKS_MASK` are used."""
        raise NotImplementedError

    def idle(self) -> None:
        """There is nothing to send: the board may sleep for a few milliseconds."""

    def feed_watchdog(self) -> None:
        """Called on each pass. A stalled link can hold one up for four seconds."""

    def release_watchdog(self) -> None:
        """The user has interrupted the firmware, and the board must not reset under them."""
