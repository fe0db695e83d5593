"""Turns files and the bytes of records into checked documents. Nothing here imports numba."""
