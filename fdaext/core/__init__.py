"""Arrays only: cross-products, ridge fits, the tuning criteria and searches."""
