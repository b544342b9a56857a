"""Trains the paper's autoencoder, and repeats the paper's studies on simulated surveys."""
