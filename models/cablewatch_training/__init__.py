"""Builds the models. The only package that uses TensorFlow."""
