"""Baselines for any format: the file, its receipt, the log of promotions, and promoting and undoing."""
