"""Compiled loops over plain arrays, and the NumPy versions that they are tested against."""
