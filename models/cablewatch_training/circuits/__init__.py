"""Training and scoring of the `circuits` diagnosis."""
