"""The firmware. It runs on MicroPython, and on CPython behind a simulated board.

Who may allocate: constructors and the `hello`, `start` and `stop` commands. Everything else,
`ping` included, runs with the heap locked: no floats, slices or integers above 30 bits.
"""

__version__ = "0.1.0"
