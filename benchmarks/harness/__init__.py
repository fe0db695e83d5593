"""The code that all benchmarks share: corpora, timing, processes, options and the table."""
