"""The public results classes, with their tables and plots."""
