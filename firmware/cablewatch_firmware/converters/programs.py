"""The PIO programs. `rp2.asm_pio` supplies the instructions, and hides this module's own names."""

# ruff: noqa: F403, F405
# The stubs do not know that initial levels may be a tuple.
# mypy: disable-error-code="arg-type"

import rp2

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from rp2.asm_pio import *

SCAN_CYCLES = 8
CHIP_CYCLES = 3 + 8 * (2 + 14 * 4)
"""A scan takes `SCAN_CYCLES`, this for each chip, and the number that the program is given."""


def scanning(chips: int) -> "Any":
    """For the AD7607. Side-set bit 0 is SCLK and bit 1 CONVST; each `set` pin is a chip's CS.

    The wait comes before the reading, which leaves the chips all the time there is to convert.
    """
    high = rp2.PIO.OUT_HIGH
    nobody = (1 << chips) - 1

    @rp2.asm_pio(sideset_init=(high,) * 2, set_init=(high,) * chips, autopush=True, push_thresh=14)
    def program() -> None:
        pull().side(0b11)
        wrap_target()
        mov(y, osr).side(0b01)[6]
        label("wait")
        jmp(y_dec, "wait").side(0b11)  # every channel is sampled as CONVST rises
        for chip in range(chips):
            word, bit = f"word{chip}", f"bit{chip}"
            set(pins, nobody ^ (1 << chip)).side(0b11)
            set(y, 7).side(0b11)
            label(word)
            set(x, 13).side(0b11)
            label(bit)
            nop().side(0b10)[1]
            in_(pins, 1).side(0b11)  # read as late as can be: this edge brings out the next bit
            jmp(x_dec, bit).side(0b11)
            jmp(y_dec, word).side(0b11)
            set(pins, nobody).side(0b11)

    return program


@rp2.asm_pio(
    sideset_init=rp2.PIO.OUT_LOW, out_shiftdir=rp2.PIO.SHIFT_RIGHT, autopush=True, push_thresh=15
)
def capturing() -> None:
    """For the AD9240. Side-set is its clock, six cycles high and six low in every state.

    X counts down the clock's periods without a break. A word in the FIFO arms the program: its
    halves are the periods to record before it may trigger and after it has, each less one. A
    burst is followed by two words that hold the count of periods, and by IRQ 0.
    """
    label("hold")
    jmp(x_dec, "hold low").side(1)[5]
    label("hold low")
    mov(y, status).side(0)  # 0 if the FIFO has a word
    jmp(not_y, "arm").side(0)
    jmp("hold").side(0)[3]
    label("arm")
    pull().side(0)
    out(y, 16).side(0)[2]

    label("before")
    jmp(x_dec, "before low").side(1)[5]
    label("before low")
    nop().side(0)[3]  # the data has until here to settle and pass the input synchroniser
    in_(pins, 15).side(0)
    jmp(y_dec, "before").side(0)

    wrap_target()
    jmp(x_dec, "armed low").side(1)[5]
    label("armed low")
    mov(y, osr).side(0)[3]
    in_(pins, 15).side(0)
    jmp(pin, "after").side(0)
    wrap()

    label("after")
    jmp(x_dec, "after low").side(1)[5]
    label("after low")
    nop().side(0)[3]
    in_(pins, 15).side(0)
    jmp(y_dec, "after").side(0)

    jmp(x_dec, "stamp").side(1)[5]
    label("stamp")
    mov(osr, invert(x)).side(0)
    in_(osr, 15).side(0)
    out(null, 15).side(0)
    in_(osr, 15).side(0)
    irq(0).side(0)
    jmp("hold").side(0)
