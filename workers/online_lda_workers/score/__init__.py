"""`online-lda score`, `evaluate` and `report`: applying a saved model to records."""
