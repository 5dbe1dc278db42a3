"""The smoothed curve: its support, bandwidth, level, slope and turns."""
