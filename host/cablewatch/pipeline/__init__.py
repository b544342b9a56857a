"""From blocks of samples to findings."""
