"""The private interface through which `online_lda_workers` uses the library.

The service may import only these modules and the public API, which import-linter enforces. The
modules only re-export names. They are split so that a command imports only what it needs, because
numba is slow to load.
"""
