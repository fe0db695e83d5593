"""The mathematics of LDA: E-step, global step, priors, step size and scoring."""
