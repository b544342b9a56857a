"""Drivers for the RP2040, paced by PIO and DMA. CPython cannot import these modules."""
