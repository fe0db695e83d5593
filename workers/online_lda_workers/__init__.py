"""The service behind the `online-lda` command. It has no public Python API."""
