"""Trains and scores the `short_circuit` model."""
