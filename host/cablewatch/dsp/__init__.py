"""Signal processing: arrays in, arrays out."""

from cablewatch.dsp.decomposition import ceemdan, default_max_sifts, eemd, emd
from cablewatch.dsp.dtw import dtw_matrix

__all__ = ["ceemdan", "default_max_sifts", "dtw_matrix", "eemd", "emd"]
