"""The MicroPython firmware."""
