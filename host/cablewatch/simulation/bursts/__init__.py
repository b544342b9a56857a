"""What a high-frequency current transformer on a cable picks up, at 10 MS/s."""
