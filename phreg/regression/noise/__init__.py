"""Models of the noise in the cell means: independent, serial or clustered."""
