"""Windows, their contrasts, the significant claims, and what those prove together."""
