"""The interface between the library and `online_lda_workers`. It is not public.

The service may import only these modules and the public API, which import-linter enforces. They
hold no code. There are several so that a command imports only what it needs: numba is slow to load.
"""
