"""Metrics and their slices."""
