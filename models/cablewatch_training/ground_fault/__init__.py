"""Training for the `ground_fault` diagnosis, and the study of the paper that it comes from."""
