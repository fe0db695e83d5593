"""`online-lda train`: the trainer loop, and its logs and metrics."""
