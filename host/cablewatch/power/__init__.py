"""Power-system quantities: frequency, phasors, direction and channel roles."""
