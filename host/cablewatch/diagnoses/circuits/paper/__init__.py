"""The paper's method: DTW similarity, a TCN autoencoder, k-medoids and a stability rule."""
