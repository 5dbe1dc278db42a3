"""Summary tables and the pieces that plots share."""
