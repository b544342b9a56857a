"""Training and studies for the `burst` diagnosis."""
