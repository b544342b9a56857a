"""Live sources: threads, recording and reconnection."""
