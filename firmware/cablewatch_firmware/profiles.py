"""What each board is made of. They share one set of pins, which docs/hardware.md draws."""

SYSTEM_HZ = 120_000_000  # twelve cycles to each of the AD9240's samples
DEFAULT_BAUD = 3_000_000  # the most that the UART's 48 MHz clock allows
# MicroPython cannot stop a watchdog. Writing this bit to this address does.
WATCHDOG_ENABLE = 1 << 30
WATCHDOG_CLEAR = 0x4005B000

PINS = {
    "uart_tx": 0,
    "uart_rx": 1,
    "burst_data": 2,  # the AD9240's BIT 14 up to BIT 1, then OTR: 15 pins
    "trigger": 17,
    "burst_clock": 18,
    "sclk": 19,  # CONVST is the next pin
    "select": 21,  # a second AD7607's is the next pin
    "dout": 26,
    "reset": 27,
    "threshold": 28,
}


def current(name: str, phase: "str | None" = None) -> "dict[str, object]":
    return {"name": name, "quantity": "current", "phase": phase}


def voltage(name: str, phase: "str | None" = None) -> "dict[str, object]":
    return {"name": name, "quantity": "voltage", "phase": phase}


class Profile:
    """`sampler` is "ad7607" with 8 or 16 channels, or "rp2040" with 1 to 3 from GP26 up."""

    def __init__(
        self,
        name: str,
        sampler: str,
        channels: "list[dict[str, object]]",
        *,
        bursts: bool = False,
        range_v: float = 10,
    ) -> None:
        if len(channels) not in {"ad7607": (8, 16), "rp2040": (1, 2, 3)}.get(sampler, ()):
            raise ValueError(f"{sampler} cannot sample {len(channels)} channels")
        if bursts and sampler == "rp2040" and len(channels) == 3:
            raise ValueError("GP28 sets the trigger's threshold, so it cannot be a channel")
        self.name = name
        self.sampler = sampler
        self.channels = channels
        self.bursts = bursts
        self.range_v = range_v  # as the AD7607's RANGE pin is tied: 5 or 10


_CURRENTS = [current("Ia", "A"), current("Ib", "B"), current("Ic", "C")]
_VOLTAGES = [voltage("Va", "A"), voltage("Vb", "B"), voltage("Vc", "C")]
_BAY = _CURRENTS + [current("In")] + _VOLTAGES + [voltage("Vn")]  # noqa: RUF005
_SHEATHS = [current(f"Sheath{number}") for number in range(1, 17)]
_BAY_AND_SHEATHS = _BAY + _SHEATHS[:8]

PROFILES = {
    profile.name: profile
    for profile in (
        Profile("pico", "rp2040", _CURRENTS[:1]),
        Profile("pico-3", "rp2040", _CURRENTS),
        Profile("ad7607", "ad7607", _BAY),
        Profile("ad7607x2", "ad7607", _BAY_AND_SHEATHS),
        Profile("ad7607x2-sheaths", "ad7607", _SHEATHS),
        Profile("ad9240", "rp2040", _VOLTAGES[:1], bursts=True),
        Profile("ad7607-ad9240", "ad7607", _BAY, bursts=True),
        Profile("ad7607x2-ad9240", "ad7607", _BAY_AND_SHEATHS, bursts=True),
    )
}
