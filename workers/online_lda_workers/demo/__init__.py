"""`online-lda demo`, and the corpus that it collects."""
