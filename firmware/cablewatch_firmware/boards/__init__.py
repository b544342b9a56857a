"""What boards that run MicroPython are built from. CPython cannot import these modules."""
