"""Inference, risk, summaries, plots and storage: written once, computed only when asked for."""
