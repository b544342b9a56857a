"""The firmware. It runs on MicroPython, and on CPython behind a simulated board.

Who may allocate: constructors and the `hello` and `start` commands. Everything else, `ping` and
`stop` included, runs with the heap locked: no floats, slices, new attributes, tuples (an
assignment of four names is one) or integers above 30 bits.
"""

__version__ = "0.1.0"
