"""The public models, which wire the layers together, and their scikit-learn twins."""
