"""The shape of a regression curve."""
