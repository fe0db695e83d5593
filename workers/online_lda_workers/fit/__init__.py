"""`online-lda fit` and `choose-k`: learning from a fixed archive."""
