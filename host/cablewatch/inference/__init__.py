"""Quantized models and their cards."""
