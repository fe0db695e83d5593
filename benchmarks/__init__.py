"""Measurements of online-lda and other libraries. docs/reference/performance.md has the results.

The four modules here are the commands. Each runs some of the measurements in `parts`, which
compare online-lda with the libraries in `peers`. The code that they share is in `harness`.
"""
