"""A ring that DMA fills for ever. RP2040 datasheet, section 2.5."""

# The stubs lack the attributes of rp2.DMA.
# mypy: disable-error-code="attr-defined, no-any-return"

from array import array

import rp2
import uctypes

from cablewatch_firmware.board import WORDS_MASK, Sampler
from cablewatch_firmware.profiles import SYSTEM_HZ

TYPE_CHECKING = False
if TYPE_CHECKING:
    from cablewatch_wire.frames import Bytes

SET_BITS = 0x2000
"""Added to a register's address, this makes a write set bits and leave the others."""
LARGEST_RING_BITS = 15
# The first count is short, so that every run meets a reload at once and not after some minutes.
_FIRST_WORDS = 1000


class DmaRing:
    """One channel moves 16-bit words. When its count runs out, a second one starts it again."""

    def __init__(self, size_bits: int, request: int) -> None:
        size = 1 << size_bits
        space = bytearray(2 * size)  # a ring must be aligned to its own size
        skipped = -uctypes.addressof(space) & (size - 1)
        self.data: Bytes = memoryview(space)[skipped : skipped + size]
        self._mover = mover = rp2.DMA()
        self._restarter = restarter = rp2.DMA()
        self._spare_word = array("I", [0])
        self._moving = mover.pack_ctrl(
            size=1,
            inc_read=False,
            ring_size=size_bits,
            ring_sel=True,
            treq_sel=request,
            high_pri=True,
            chain_to=restarter.channel,
        )
        self._restarting = restarter.pack_ctrl(
            inc_read=False, inc_write=False, high_pri=True, chain_to=mover.channel
        )
        self._off = [(dma, dma.pack_ctrl(enable=False)) for dma in (restarter, mover)]

    def start(self, source: int) -> None:
        """`source` is the address of a FIFO that is not yet being filled."""
        spare = self._spare_word
        self._restarter.config(read=spare, write=spare, count=1, ctrl=self._restarting)
        self._mover.config(
            read=source, write=self.data, count=_FIRST_WORDS, ctrl=self._moving, trigger=True
        )
        self._mover.count = WORDS_MASK + 1  # takes effect at the next restart

    def written(self) -> int:
        return (_FIRST_WORDS - self._mover.count) & WORDS_MASK

    def stop(self) -> None:
        for dma, off in self._off:
            dma.ctrl = off  # first, so that the abort cannot start the other channel
            dma.active(False)


class RingSampler(Sampler):
    """A sampler whose `start` leaves it waiting for one register write."""

    release: "tuple[int, int]"
    """That register's address, and the value."""
    scan_cycles = SYSTEM_HZ // 10_000
    """The system clock's cycles from one scan to the next."""
    default_rate_hz = 10_000
    min_rate_hz = 1000

    def __init__(self, channels: "list[dict[str, object]]", span_v: float, request: int) -> None:
        volts: dict[str, object] = {"unit": "V", "scale": span_v / (1 << self.bits)}
        self.channels = [volts | channel for channel in channels]
        self._dma = DmaRing(LARGEST_RING_BITS, request)
        self.ring = self._dma.data
        self.written = self._dma.written  # type: ignore[method-assign]

    def _pace(self, rate_hz: float, step_cycles: int) -> int:
        """The steps in a scan, at the fastest rate that is not above `rate_hz`."""
        # In integers, because a float here has only 24 bits.
        steps = -(-16 * SYSTEM_HZ // (step_cycles * round(16 * rate_hz)))
        self.scan_cycles = steps * step_cycles
        return steps
