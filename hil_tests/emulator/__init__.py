"""An emulated Pico, and pin-level models of what is wired to it."""
