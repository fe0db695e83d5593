"""Fitting a fixed archive: shuffled online passes, variational EM, CVB0 and Gibbs."""
