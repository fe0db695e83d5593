"""The classes and functions that users call. `online_lda/__init__.py` exports them."""
