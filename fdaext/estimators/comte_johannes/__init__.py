"""F. Comte and J. Johannes, *Adaptive estimation in circular functional linear models*."""
