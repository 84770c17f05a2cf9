"""What adds columns and priors to a model, and turns its coefficients back into functions."""
