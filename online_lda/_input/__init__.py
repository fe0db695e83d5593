"""From files and record bytes to checked documents. Nothing here imports numba."""
