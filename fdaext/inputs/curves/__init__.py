"""Samples of curves: their forms, domains and gaps, and the map to their coordinates."""
