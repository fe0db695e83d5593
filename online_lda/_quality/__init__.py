"""Measures of a model's quality: evaluation, health on a stream, warnings and choosing K."""
