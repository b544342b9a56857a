"""Sheath currents of cable circuits that share a tunnel, as phasors."""
