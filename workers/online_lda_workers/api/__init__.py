"""`online-lda serve`: the HTTP API and the live report."""
