"""One curve for each group."""
