"""How good a model is: evaluation, health on a stream, warnings and choosing K."""
