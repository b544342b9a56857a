"""One folder a diagnosis."""
