"""Builds the model of the `incipient` diagnosis."""
