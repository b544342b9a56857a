"""The network solver, plant and sensor models, and the simulated device."""
