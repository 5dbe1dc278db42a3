"""Formulas and validation: users' data in, clean arrays out."""
