"""Covariances, bands, tests, influence and risk."""
