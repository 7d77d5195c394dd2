"""Stored against recomputed, one module per kind of claim."""
