"""Our own captures: MCAP files that survive a kill, a cut or a flipped bit."""
