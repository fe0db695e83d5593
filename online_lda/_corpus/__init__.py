"""Documents as sparse word counts: minibatches, matrices and whole archives."""
