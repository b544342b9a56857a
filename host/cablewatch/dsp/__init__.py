"""Signal processing: arrays in, arrays out."""

from cablewatch.dsp.decomposition import ceemdan, default_max_sifts, eemd, emd

__all__ = ["ceemdan", "default_max_sifts", "eemd", "emd"]
