"""Frames and messages of the serial link, for MicroPython and CPython."""
