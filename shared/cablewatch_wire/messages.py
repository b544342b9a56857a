"""Commands from the host, and the binary payloads of frames. See docs/protocol.md."""

PROTOCOL = 1

# Commands are lines of ASCII, so that none holds the 0x03 with which mpremote interrupts a board.
HELLO = "hello"
START = "start"
PING = "ping"
STOP = "stop"
MAX_LINE_BYTES = 128
MAX_RUN = 0xFFFF
QUIET_MS = 5000
"""A device that hears no command for this long stops its run."""

# Uptime in ms, burst dead time in µs, overruns, short writes, the next burst's sequence number.
STATUS_COUNTS_FORMAT = "<HHH"
STATUS_FORMAT = "<QQ" + STATUS_COUNTS_FORMAT[1:]
STATUS_UPTIME_AT = 0
STATUS_DEAD_TIME_AT = 8
STATUS_COUNTS_AT = 16

# Samples before the trigger, and the mains phase in hundredths of a degree. Samples follow.
BURST_FORMAT = "<HH"
UNKNOWN_PHASE = 0xFFFF

# Scans summed, and the oscillator's step. Each channel's four 64-bit sums follow.
TREND_FORMAT = "<II"
TREND_SUMS = 4  # of x, x², x·cos and x·sin
SUM_OF_COSINES = 2
SUM_OF_SINES = 3
TURN = 1 << 24
"""One cycle of the oscillator, in units of its phase and step."""
SINE_PEAK = 1 << 14


def code_masks(bits: int, coding: str) -> "tuple[int, int, int]":
    """`mask`, `flip` and `half`, with which a word's count is `((word & mask) ^ flip) - half`."""
    half = 1 << (bits - 1)
    return 2 * half - 1, half if coding == "signed" else 0, half


def format_start(settings: "dict[str, object]") -> str:
    return " ".join([START] + [name + "=" + str(value) for name, value in settings.items()])


def parse_start(line: str) -> "dict[str, str]":
    words = [word.partition("=") for word in line.split()[1:]]
    return {name: value for name, _, value in words}
