"""Estimators and their tuning: arrays in, frozen dataclasses out."""
