"""From the rows to a fit: the passes, the likelihood and the correlation of the errors."""
