"""Checks of a run's stored claims against recomputed values, one module per kind of claim."""
