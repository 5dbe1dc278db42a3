"""Summaries and panels of a fit."""
