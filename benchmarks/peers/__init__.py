"""The other LDA libraries, wrapped so that they are trained and timed in the same way."""
