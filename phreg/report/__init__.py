"""Summary tables, and what both density models report."""
