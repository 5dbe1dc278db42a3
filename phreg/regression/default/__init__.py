"""The default method: its steps in order, and the fit that they give."""
