"""How many modes a density has, and where."""
