"""Formulas: curves enter by name, and formulaic builds the scalar terms."""
