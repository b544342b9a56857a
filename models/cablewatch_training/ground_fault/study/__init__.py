"""The 24-class study of the paper: `python -m cablewatch_training.ground_fault.study`."""
